// Ends what hide_macros.inc began.
#ifdef _WIN32
#pragma pop_macro("far")
#pragma pop_macro("interface")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("near")
#pragma pop_macro("small")
#endif
