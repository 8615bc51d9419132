# SPDX-License-Identifier: GPL-2.0-or-later
AC_INIT([ovprof], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
PKG_PROG_PKG_CONFIG
AM_CONDITIONAL([CROSS_COMPILING], [test "x$cross_compiling" = xyes])

AC_ARG_ENABLE([oprofile-names],
	[AS_HELP_STRING([--enable-oprofile-names], [install opcontrol, opreport and the rest in bindir])])
AS_IF([test "x$enable_oprofile_names" = xyes],
	[oprofiledir='${bindir}'], [oprofiledir='${libexecdir}/ovprof/oprofile'])
AC_SUBST([oprofiledir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNINGS="-Wall -Wextra"
AS_IF([test "x$enable_werror" = xyes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

dnl A sample passes through many small functions in as many files. Fat objects link with any ar.
AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [do not optimize at link time])])
AS_IF([test "x$enable_lto" != xno], [
	LTO="-flto=auto -ffat-lto-objects"
	plain_CFLAGS=$CFLAGS
	CFLAGS="$CFLAGS $LTO -Werror"
	AC_LINK_IFELSE([AC_LANG_PROGRAM()], [NO_LTO=-fno-lto], [LTO=])
	CFLAGS=$plain_CFLAGS
])
AC_SUBST([LTO])
AC_SUBST([NO_LTO])

dnl Everything that is missing is named at once, as Debian packages.
missing=
PKG_CHECK_MODULES([ELF], [libdw >= 0.176 libelf], [], [missing="$missing libdw-dev libelf-dev"])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.31], [], [missing="$missing libsqlite3-dev"])
PKG_CHECK_MODULES([PACKING], [libzstd >= 1.4 zlib libdeflate liblzma liblz4], [],
	[missing="$missing libzstd-dev zlib1g-dev libdeflate-dev liblzma-dev liblz4-dev"])
PKG_CHECK_MODULES([UTF8PROC], [libutf8proc], [], [missing="$missing libutf8proc-dev"])
AC_CHECK_HEADER([perfmon/pfmlib.h], [AC_SEARCH_LIBS([pfm_initialize], [pfm])],
	[missing="$missing libpfm4-dev"])
AC_CHECK_HEADERS([libiberty/demangle.h], [], [], [#define HAVE_DECL_BASENAME 1])
AC_SEARCH_LIBS([rust_demangle_callback], [iberty], [], [missing="$missing libiberty-dev"])
AC_SEARCH_LIBS([dlopen], [dl])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([some libraries are missing. On Debian, install:$missing])])

AC_ARG_WITH([libunwind], [AS_HELP_STRING([--without-libunwind],
	[cut stacks at frames whose unwind rule is a DWARF expression])])
have_libunwind=no
AS_IF([test "x$with_libunwind" != xno],
	[PKG_CHECK_MODULES([UNWIND], [libunwind-generic], [have_libunwind=yes], [:])])
AS_IF([test $have_libunwind = yes], [AC_DEFINE([HAVE_LIBUNWIND], [1], [libunwind is there])])

dnl clang compiles the capture program, which is built into ovprof.
AC_ARG_WITH([bpf], [AS_HELP_STRING([--without-bpf], [copy stacks only as far as the kernel does])])
AC_ARG_VAR([CLANG], [the compiler for BPF])
AC_CHECK_PROGS([CLANG], [clang])
have_bpf=no
AC_CHECK_DECL([__x86_64__], [BPF_ARCH=__x86_64__], [AC_CHECK_DECL([__aarch64__], [BPF_ARCH=__aarch64__])])
AS_IF([test "x$with_bpf" != xno && test -n "$CLANG" && test -n "$BPF_ARCH"],
	[PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [have_bpf=yes], [:])])
AS_IF([test $have_bpf = yes], [
	AC_DEFINE([HAVE_BPF], [1], [libbpf and clang are there])
	dnl For BPF, clang does not know where the system's headers are.
	BPF_INCLUDES=$($CC -v -E - </dev/null 2>&1 | sed -n '/^#include </,/^End/s,^ /,-idirafter /,p' | tr '\n' ' ')
])
AC_SUBST([BPF_ARCH])
AC_SUBST([BPF_INCLUDES])
AM_CONDITIONAL([HAVE_BPF], [test $have_bpf = yes])

AC_ARG_WITH([xen], [AS_HELP_STRING([--without-xen], [leave out the sources xen and xen-poll])])
have_xen=no
AC_CHECK_DECL([__x86_64__], [], [with_xen=no])
AS_IF([test "x$with_xen" != xno],
	[PKG_CHECK_MODULES([XEN], [xencontrol xencall xenforeignmemory xenstore], [have_xen=yes], [:])])
AS_IF([test $have_xen = yes], [AC_DEFINE([HAVE_XEN], [1], [the libraries of Xen are there])])

dnl Only its headers: the library is loaded when it is needed.
AC_ARG_WITH([capstone], [AS_HELP_STRING([--without-capstone], [annotate without disassembly])])
have_capstone=no
AS_IF([test "x$with_capstone" != xno], [AC_CHECK_HEADER([capstone/capstone.h], [have_capstone=yes])])
AS_IF([test $have_capstone = yes], [AC_DEFINE([HAVE_CAPSTONE], [1], [Capstone is there])])

dnl Likewise.
AC_ARG_WITH([curl], [AS_HELP_STRING([--without-curl], [leave out ovprof push, and URLs as input])])
have_curl=no
AS_IF([test "x$with_curl" != xno], [AC_CHECK_HEADER([curl/curl.h], [have_curl=yes])])
AS_IF([test $have_curl = yes], [AC_DEFINE([HAVE_CURL], [1], [libcurl is there])])

AC_ARG_WITH([ncurses], [AS_HELP_STRING([--without-ncurses], [leave out ovprof top])])
have_ncurses=no
AS_IF([test "x$with_ncurses" != xno], [PKG_CHECK_MODULES([NCURSES], [ncursesw], [have_ncurses=yes], [:])])
AS_IF([test $have_ncurses = yes], [AC_DEFINE([HAVE_NCURSES], [1], [ncursesw is there])])

AC_ARG_WITH([unicorn], [AS_HELP_STRING([--without-unicorn], [leave out ovprof-sim])])
have_unicorn=no
AS_IF([test "x$with_unicorn" != xno], [PKG_CHECK_MODULES([UNICORN], [unicorn >= 2], [have_unicorn=yes], [:])])
AS_IF([test "x$with_unicorn$have_unicorn" = xyesno], [AC_MSG_ERROR([ovprof-sim needs libunicorn-dev])])
AM_CONDITIONAL([HAVE_UNICORN], [test $have_unicorn = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test $have_cmocka = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<END

  $PACKAGE_STRING, to be installed in $prefix

  ELF and DWARF           libelf, libdw               yes
  Recordings              SQLite, libzstd             yes
  Event tables            libpfm4                     yes
  Demangling              libiberty                   yes
  Character widths        utf8proc                    yes
  Packed debug files      libdeflate                  yes
  Packed kernels          zlib, liblzma, liblz4       yes
  Hard stack frames       libunwind                   $have_libunwind
  Deep stacks             libbpf, clang               $have_bpf
  Xen guests              libxenctrl and others       $have_xen
  Debug file servers      libdebuginfod               loaded if it is installed
  Disassembly             Capstone                    $have_capstone
  ovprof top              ncursesw                    $have_ncurses
  Fleets                  libcurl                     $have_curl
  ovprof-sim              Unicorn                     $have_unicorn
  Unit tests              cmocka                      $have_cmocka

END
