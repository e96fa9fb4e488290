// The kernels of the program target. They take the longest to compile, so they have a file of their own.
#include <wick/kernels/table.ipp>
