// Puts aside the macros of <windows.h> that are ordinary words, until restore_macros.inc. Each header that a user
// includes has its own includes between the two.
#ifdef _WIN32
#pragma push_macro("far")
#undef far
#pragma push_macro("interface")
#undef interface
#pragma push_macro("max")
#undef max
#pragma push_macro("min")
#undef min
#pragma push_macro("near")
#undef near
#pragma push_macro("small")
#undef small
#endif
