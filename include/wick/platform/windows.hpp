// The calls that wick makes of Windows. <windows.h> would bring its macros into the user's code, so they are declared
// here, under names that cannot clash with it.
#pragma once

#ifdef _WIN32
#ifndef _WIN64
#error "on Windows, wick needs a 64-bit target"
#endif

#include <cstddef>
#include <cstdint>

#include <wick/core/config.hpp>

namespace wick::detail::windows {

using Word = unsigned long;  ///< DWORD
using Handle = void*;

struct SecurityAttributes {
  Word size = sizeof(SecurityAttributes);
  void* descriptor = nullptr;
  int is_inherited = 0;
};

struct Overlapped {
  std::uint64_t internal[2]{};
  std::uint64_t offset = 0;
  Handle event = nullptr;
};

/// BY_HANDLE_FILE_INFORMATION. Each time has its low word first.
struct FileInformation {
  Word attributes, created[2], accessed[2], written[2], volume, size_high, size_low, links, index[2];
};

/// WIN32_FIND_DATAW
struct FoundFile {
  Word details[11];
  wchar_t name[260], short_name[14];
};

Word last_error() noexcept __asm__("GetLastError");
void set_last_error(Word) noexcept __asm__("SetLastError");
int close_handle(Handle) noexcept __asm__("CloseHandle");

int to_wide(unsigned, Word, const char*, int, wchar_t*, int) noexcept __asm__("MultiByteToWideChar");
int to_narrow(unsigned, Word, const wchar_t*, int, char*, int, const char*, int*) noexcept
    __asm__("WideCharToMultiByte");
Word get_full_path(const wchar_t*, Word, wchar_t*, wchar_t**) noexcept __asm__("GetFullPathNameW");
Word get_final_path(Handle, wchar_t*, Word, Word) noexcept __asm__("GetFinalPathNameByHandleW");

Handle create_file(const wchar_t*, Word, Word, SecurityAttributes*, Word, Word, Handle) noexcept __asm__("CreateFileW");
int read_bytes(Handle, void*, Word, Word*, Overlapped*) noexcept __asm__("ReadFile");
int write_bytes(Handle, const void*, Word, Word*, Overlapped*) noexcept __asm__("WriteFile");
int flush_file(Handle) noexcept __asm__("FlushFileBuffers");
int set_end_of_file(Handle) noexcept __asm__("SetEndOfFile");
int delete_file(const wchar_t*) noexcept __asm__("DeleteFileW");
Word get_file_type(Handle) noexcept __asm__("GetFileType");
int get_information(Handle, FileInformation*) noexcept __asm__("GetFileInformationByHandle");
int set_information(Handle, int, void*, Word) noexcept __asm__("SetFileInformationByHandle");
int get_security(Handle, Word, void*, Word, Word*) noexcept __asm__("GetKernelObjectSecurity");

Handle find_first(const wchar_t*, FoundFile*) noexcept __asm__("FindFirstFileW");
int find_next(Handle, FoundFile*) noexcept __asm__("FindNextFileW");
int find_close(Handle) noexcept __asm__("FindClose");

Handle create_thread(SecurityAttributes*, std::size_t, Word (*)(void*), void*, Word, Word*) noexcept
    __asm__("CreateThread");
Word wait_for(Handle, Word) noexcept __asm__("WaitForSingleObject");
int switch_to_thread() noexcept __asm__("SwitchToThread");
void acquire_lock(void**) noexcept __asm__("AcquireSRWLockExclusive");
void release_lock(void**) noexcept __asm__("ReleaseSRWLockExclusive");
int sleep_on(void**, void**, Word, Word) noexcept __asm__("SleepConditionVariableSRW");
void wake_all(void**) noexcept __asm__("WakeAllConditionVariable");

inline constexpr Word forever = 0xffffffff;

inline bool is_valid(Handle handle) { return reinterpret_cast<std::intptr_t>(handle) != -1; }

}  // namespace wick::detail::windows
#endif
