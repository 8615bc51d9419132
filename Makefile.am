# SPDX-License-Identifier: GPL-2.0-or-later
AM_CPPFLAGS = -D_GNU_SOURCE -DSYSCONFDIR='"$(sysconfdir)"' -iquote $(top_srcdir) \
	$(ELF_CFLAGS) $(SQLITE_CFLAGS) $(PACKING_CFLAGS) $(UNWIND_CFLAGS) $(XEN_CFLAGS) \
	$(UNICORN_CFLAGS) $(NCURSES_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(LTO)
# Optimizing at link time is slow, so it is kept for the programs whose speed counts.
AM_LDFLAGS = $(NO_LTO)
ovprof_LDFLAGS =
ovprofd_LDFLAGS =
tests_tools_replay_LDFLAGS =
ARFLAGS = cr

bin_PROGRAMS = ovprof ovprofd
noinst_PROGRAMS = examples/workload
noinst_LIBRARIES = libreport.a libdaemon.a libsymbols.a libstore.a libbase.a

# In the order in which they may use each other.
daemon_libraries = libdaemon.a libsymbols.a libstore.a libbase.a \
	$(ELF_LIBS) $(SQLITE_LIBS) $(PACKING_LIBS) $(UNWIND_LIBS) $(XEN_LIBS)
LDADD = libreport.a $(daemon_libraries) $(NCURSES_LIBS) -lm

ovprof_SOURCES = \
	cli/annotate.c cli/count.c cli/daemon.c cli/daemon.h cli/diff.c cli/doctor.c cli/events.c \
	cli/export.c cli/import.c cli/info.c cli/main.c cli/merge.c cli/oprofile/common.c \
	cli/oprofile/daemonrc.c cli/oprofile/daemonrc.h cli/oprofile/ocount.c \
	cli/oprofile/opannotate.c cli/oprofile/oparchive.c cli/oprofile/opcontrol.c \
	cli/oprofile/operf.c cli/oprofile/ophelp.c cli/oprofile/opreport.c cli/oprofile/oprofile.h \
	cli/perf_options.c cli/perf_options.h cli/push.c cli/record.c cli/report.c \
	cli/table_options.c cli/table_options.h cli/top/model.c cli/top/model.h cli/top/screen.c \
	cli/top/screen.h cli/top/session.c cli/top/session.h cli/top/top.c cli/verb.h

ovprofd_SOURCES = daemon/main.c
ovprofd_LDADD = $(daemon_libraries)

if HAVE_UNICORN
bin_PROGRAMS += ovprof-sim
endif
ovprof_sim_SOURCES = \
	sim/board.h sim/gdb_server.c sim/gdb_server.h sim/machine.c sim/machine.h sim/main.c \
	sim/monitor_model.c sim/monitor_model.h
ovprof_sim_LDADD = libsymbols.a libbase.a $(ELF_LIBS) $(PACKING_LIBS) $(UNICORN_LIBS)

examples_workload_LDADD =

libbase_a_SOURCES = \
	base/arena.c base/arena.h base/buffer.c base/buffer.h base/csv.c base/csv.h base/cursor.h \
	base/error.c base/error.h base/file.c base/file.h base/gzip.c base/gzip.h base/json.c \
	base/json.h base/limits.h base/options.c base/options.h base/parse.c base/parse.h \
	base/range_map.c base/range_map.h base/table.c base/table.h base/text.c base/text.h \
	base/util.c base/util.h base/vec.c base/vec.h

libstore_a_SOURCES = \
	store/chunk.c store/chunk.h store/event_name.c store/event_name.h store/file.c \
	store/file.h store/fleet/address.c store/fleet/address.h store/fleet/http.c \
	store/fleet/http.h store/fleet/read.c store/fleet/read.h store/fleet/row_binary.c \
	store/fleet/row_binary.h store/fleet/tables.c store/fleet/tables.h store/fleet/write.c \
	store/fleet/write.h store/merge.c store/merge.h store/migration.c store/migration.h \
	store/model.c store/model.h store/open_segment.c store/open_segment.h store/recording.c \
	store/recording.h store/retention.c store/retention.h store/scan.c store/scan.h \
	store/schema.c store/schema.h store/session_dir.c store/session_dir.h store/sql.c \
	store/sql.h store/totals.c store/totals.h store/writer.c store/writer.h

libsymbols_a_SOURCES = \
	symbols/arch.c symbols/arch.h symbols/build_id.c symbols/build_id.h symbols/cfi.c \
	symbols/cfi.h symbols/debug_info.c symbols/debug_info.h symbols/debuginfod.c \
	symbols/debuginfod.h symbols/demangle.c symbols/demangle.h symbols/disassembler.c \
	symbols/disassembler.h symbols/dwarf_file.c symbols/dwarf_file.h symbols/eh_frame.c \
	symbols/eh_frame.h symbols/elf_file.c symbols/elf_file.h symbols/elf_symbols.c \
	symbols/elf_symbols.h symbols/finder.c symbols/finder.h symbols/go_table.c \
	symbols/go_table.h symbols/guest_kernel.c symbols/guest_kernel.h symbols/jit_map.c \
	symbols/jit_map.h symbols/kallsyms.c symbols/kallsyms.h symbols/kernel_image.c \
	symbols/kernel_image.h symbols/kernel_symbols.c symbols/kernel_symbols.h \
	symbols/line_table.c symbols/line_table.h symbols/plt.c symbols/plt.h symbols/symtab.c \
	symbols/symtab.h symbols/unpack.c symbols/unpack.h symbols/vmcoreinfo.c \
	symbols/vmcoreinfo.h symbols/x86_length.c symbols/x86_length.h

libdaemon_a_SOURCES = \
	daemon/address_space.c daemon/address_space.h daemon/command.c daemon/command.h \
	daemon/counting.c daemon/counting.h daemon/doctor.c daemon/doctor.h \
	daemon/events/catalog.c daemon/events/counters.c daemon/events/counters.h \
	daemon/events/cpu_tables.c daemon/events/cpu_tables.h daemon/events/event.c \
	daemon/events/event.h daemon/events/generic.c daemon/events/generic.h \
	daemon/events/groups.c daemon/events/groups.h daemon/events/list.c daemon/events/parse.c \
	daemon/events/parse.h daemon/events/pmu.c daemon/events/pmu.h daemon/events/tracepoints.c \
	daemon/events/tracepoints.h daemon/firmware/board.c daemon/firmware/board.h \
	daemon/firmware/counting.c daemon/firmware/doctor.c daemon/firmware/event_table.c \
	daemon/firmware/event_table.h daemon/firmware/events.c daemon/firmware/events.h \
	daemon/firmware/link.c daemon/firmware/link.h daemon/firmware/link_gdb.c \
	daemon/firmware/link_memory.c daemon/firmware/options.c daemon/firmware/options.h \
	daemon/guests/guest.c daemon/guests/guest.h daemon/guests/guests.c daemon/guests/guests.h \
	daemon/guests/ram.c daemon/guests/ram.h daemon/guests/vmm.c daemon/guests/vmm.h \
	daemon/guests/xen_symbols.c daemon/guests/xen_symbols.h daemon/image.c daemon/image.h \
	daemon/import.c daemon/import.h daemon/jit_watch.c daemon/jit_watch.h daemon/kernel_code.c \
	daemon/kernel_code.h daemon/locator.c daemon/locator.h daemon/lone_stacks.c \
	daemon/lone_stacks.h daemon/mapped_files.c daemon/mapped_files.h daemon/namer.c \
	daemon/namer.h daemon/pipeline.c daemon/pipeline.h daemon/precise_leaf.c \
	daemon/precise_leaf.h daemon/procfs.c daemon/procfs.h daemon/record.h daemon/recorder.c \
	daemon/recorder.h daemon/segment_builder.c daemon/segment_builder.h \
	daemon/service/control.c daemon/service/control.h daemon/service/service.c \
	daemon/service/service.h daemon/service/worker.c daemon/service/worker.h daemon/source.c \
	daemon/source.h daemon/sources/firmware.c daemon/sources/kmod.c \
	daemon/sources/kmod_device.c daemon/sources/kmod_device.h daemon/sources/kmod_ring.c \
	daemon/sources/kmod_ring.h daemon/sources/merge.c daemon/sources/merge.h \
	daemon/sources/perf.c daemon/sources/perf_counters.c daemon/sources/perf_counters.h \
	daemon/sources/perf_counting.c daemon/sources/perf_data.c daemon/sources/perf_data.h \
	daemon/sources/perf_decoder.c daemon/sources/perf_decoder.h daemon/sources/perf_fallback.c \
	daemon/sources/perf_fallback.h daemon/sources/perf_file.c daemon/sources/perf_file.h \
	daemon/sources/perf_header.c daemon/sources/perf_header.h daemon/sources/perf_open.c \
	daemon/sources/perf_open.h daemon/sources/perf_record.h daemon/sources/perf_ring.c \
	daemon/sources/perf_ring.h daemon/sources/perf_sample.c daemon/sources/side_band.c \
	daemon/sources/side_band.h daemon/sources/xen.c daemon/sources/xen_domains.c \
	daemon/sources/xen_domains.h daemon/sources/xen_poll.c daemon/sources/xenoprof.c \
	daemon/sources/xenoprof.h daemon/target.c daemon/target.h daemon/tasks.c daemon/tasks.h \
	daemon/transient_code.c daemon/transient_code.h daemon/unwind.c daemon/unwind.h \
	daemon/unwind_hard.c daemon/unwind_hard.h daemon/watch.c daemon/watch.h daemon/writer.c \
	daemon/writer.h kmod/intel/cores.c kmod/intel/identify.c

libreport_a_SOURCES = \
	report/annotation.c report/annotation.h report/call_graph.c report/call_graph.h \
	report/code.c report/code.h report/counts.c report/counts.h report/diff.c report/diff.h \
	report/explain.c report/explain.h report/field.c report/field.h report/file_query.c \
	report/file_query.h report/filter.c report/filter.h report/fleet_fields.c \
	report/fleet_fields.h report/fleet_query.c report/fleet_query.h report/formats/callgrind.c \
	report/formats/csv.c report/formats/export.c report/formats/folded.c \
	report/formats/format.c report/formats/format.h report/formats/html.c \
	report/formats/json.c report/formats/json.h report/formats/pprof.c \
	report/formats/samples.c report/formats/text.c report/formats/text_annotation.c \
	report/formats/text_counts.c report/formats/text_diff.c report/formats/text_summary.c \
	report/gaps.c report/gaps.h report/guest_names.c report/guest_names.h \
	report/oprofile/layout.h report/oprofile/table.c report/oprofile/table.h \
	report/oprofile/text.c report/oprofile/xml.c report/profile.c report/profile.h \
	report/push.c report/push.h report/query.c report/query.h report/source_files.c \
	report/source_files.h report/stacks.c report/stacks.h report/statistics.c \
	report/statistics.h report/summary.c report/summary.h report/symbolizer.c \
	report/symbolizer.h report/text_table.c report/text_table.h report/time_range.c \
	report/time_range.h

# The web page's sources are built into ovprof. The scripts are joined in this order.
html = $(srcdir)/report/formats/html
html_scripts = $(html)/data.js $(html)/canvas.js $(html)/flame.js $(html)/timeline.js \
	$(html)/table.js $(html)/main.js
nodist_libreport_a_SOURCES = html_files.c
CLEANFILES = html_files.c

html_files = $(html)/page.html $(html)/style.css $(html_scripts)

html_files.c: $(html_files)
	$(AM_V_GEN){ $(srcdir)/scripts/embed html_page $(html)/page.html && \
		$(srcdir)/scripts/embed html_style $(html)/style.css && \
		$(srcdir)/scripts/embed html_script $(html_scripts); } >$@.tmp && mv $@.tmp $@

# Each test program is one source file of the same name, unless it says otherwise.
check_PROGRAMS = \
	tests/tools/dump_kallsyms tests/tools/dump_lines tests/tools/dump_symbols \
	tests/tools/prove_kernel tests/tools/replay

if HAVE_CMOCKA
TESTS = \
	tests/unit/base tests/unit/events tests/unit/kmod tests/unit/pipeline \
	tests/unit/properties tests/unit/symbols
check_PROGRAMS += $(TESTS)
LDADD += $(CMOCKA_LIBS)
endif

tests_unit_kmod_SOURCES = tests/unit/kmod.c kmod/intel/pmu.c sim/intel_model.c sim/intel_model.h

# ovprof on modelled machines. See tests/model/model.h.
check_PROGRAMS += tests/model/ovprof
tests_model_ovprof_SOURCES = $(ovprof_SOURCES) \
	tests/model/boundary.c tests/model/machines.c tests/model/model.h tests/model/rules.c \
	tests/model/sampling.c tests/model/tables.c
tests_model_ovprof_LDFLAGS = $(NO_LTO) \
	-Wl,--wrap=syscall,--wrap=ioctl,--wrap=read,--wrap=close,--wrap=mmap,--wrap=munmap,--wrap=ppoll \
	-Wl,--wrap=open,--wrap=opendir,--wrap=access \
	-Wl,--wrap=pfm_get_pmu_info,--wrap=pfm_find_event,--wrap=pfm_get_os_event_encoding

fuzz_targets = \
	tests/fuzz/server.c tests/fuzz/sources.c tests/fuzz/store.c tests/fuzz/symbols.c \
	tests/fuzz/targets.c tests/fuzz/targets.h tests/fuzz/typed.c
check_PROGRAMS += tests/fuzz/rerun
tests_fuzz_rerun_SOURCES = tests/fuzz/rerun.c $(fuzz_targets)
# tests/fuzz/run builds this one, with clang.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_targets)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

bench: test-programs
	$(top_srcdir)/tests/bench/run $(abs_builddir)

.PHONY: test-programs bench

nobase_dist_doc_DATA = \
	CHANGELOG.md CONTRIBUTING.md README.md docs/analysis.md docs/architecture.md docs/daemon.md \
	docs/events.md docs/fleet.md docs/format.md docs/guests.md docs/migrating.md \
	docs/module.md docs/msc8251.md docs/page.png docs/performance.md docs/symbols.md \
	docs/testing.md docs/usage.md

# The module is installed as source, for DKMS to build.
kmoddir = $(prefix)/src/$(PACKAGE)-$(VERSION)
kmod_files = \
	kmod/intel/cores.c kmod/intel/cores.h kmod/linux/intel_reserve.c kmod/linux/intel_reserve.h \
	kmod/intel/identify.c kmod/intel/pmu.c kmod/intel/pmu.h kmod/intel/registers.h \
	kmod/linux/Kbuild kmod/linux/abi.h kmod/linux/compat.h kmod/linux/counters.c \
	kmod/linux/intel.c kmod/linux/intel_hardware.c kmod/linux/intel_platform.h kmod/linux/main.c \
	kmod/linux/sample.c kmod/linux/session.h kmod/record.h kmod/ring.h kmod/types.h
udevrulesdir = $(prefix)/lib/udev/rules.d
dist_udevrules_DATA = kmod/linux/60-ovprof.rules

# The firmware driver is installed as source too, with the examples that show how to build it.
firmwaredir = $(pkgdatadir)
nobase_dist_firmware_DATA = \
	examples/cortex-m/firmware.ld examples/cortex-m/main.c examples/cortex-m/systick.c \
	examples/cortex-m/systick.h examples/msc8251/board.c examples/msc8251/firmware.ld \
	examples/msc8251/main.c kmod/firmware/agent.c kmod/firmware/agent.h kmod/firmware/board.h \
	kmod/firmware/control.h kmod/msc8251/monitor.c kmod/msc8251/ovprof.h \
	kmod/msc8251/registers.h kmod/record.h kmod/ring.h kmod/types.h sim/board.h
nobase_dist_firmware_SCRIPTS = examples/cortex-m/build examples/msc8251/build

unitdir = $(prefix)/lib/systemd/system
nodist_unit_DATA = ovprofd.service
CLEANFILES += ovprofd.service
dist_pkgdata_DATA = daemon/service/daemon.conf
config = $(DESTDIR)$(sysconfdir)/ovprof/daemon.conf

ovprofd.service: daemon/service/ovprofd.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|; s|@sysconfdir[@]|$(sysconfdir)|' \
		$(srcdir)/daemon/service/ovprofd.service.in >$@

# ovprof is each of these when it is run under that name.
oprofile_names = opannotate oparchive opcontrol ocount operf ophelp opreport

all-local:
	$(AM_V_at)$(MKDIR_P) oprofile && for name in $(oprofile_names); do ln -sf ../ovprof oprofile/$$name; done

clean-local:
	rm -rf oprofile

install-exec-local:
	$(MKDIR_P) $(DESTDIR)$(oprofiledir)
	for name in $(oprofile_names); do ln -sf $(bindir)/ovprof $(DESTDIR)$(oprofiledir)/$$name || exit; done

completion = $(DESTDIR)$(datadir)/bash-completion/completions/ovprof

# The manual pages come from --help, so a cross build has none. A configuration that has been
# edited is neither replaced nor removed.
install-data-local: $(bin_PROGRAMS)
if !CROSS_COMPILING
	$(MKDIR_P) $(DESTDIR)$(mandir)/man1
	umask 022 && $(srcdir)/scripts/man $(DESTDIR)$(mandir)/man1 $(docdir) $$(printf './%s ' $(bin_PROGRAMS))
endif
	$(INSTALL_DATA) -D $(srcdir)/cli/completion.bash $(completion)
	test -e $(config) || $(INSTALL_DATA) -D $(srcdir)/daemon/service/daemon.conf $(config)
	for file in $(kmod_files); do \
		$(INSTALL_DATA) -D $(srcdir)/$$file $(DESTDIR)$(kmoddir)/$${file#kmod/} || exit; \
	done
	sed 's/#MODULE_VERSION#/$(VERSION)/' $(srcdir)/kmod/linux/dkms.conf >$(DESTDIR)$(kmoddir)/dkms.conf

uninstall-local:
	for name in $(oprofile_names); do rm -f $(DESTDIR)$(oprofiledir)/$$name; done
	rm -rf $(DESTDIR)$(kmoddir)
	rm -f $(completion) $(DESTDIR)$(mandir)/man1/ovprof*.1
	! cmp -s $(srcdir)/daemon/service/daemon.conf $(config) || rm $(config)

EXTRA_DIST = $(kmod_files) kmod/linux/dkms.conf .clang-format .clang-tidy .eslintrc.json \
	daemon/service/ovprofd.service.in $(html_files) tests/soak \
	scripts tests/bench tests/cli tests/fleet tests/programs tests/sim tests/vm \
	tests/lib.bash tests/perf_stream.bash tests/failures.bash tests/browser.bash tests/unit/rig.h tests/unit/support.h \
	tests/formats tests/install tests/fuzz/corpus tests/fuzz/corpus.bats tests/fuzz/run \
	tests/fuzz/seeds.bash cli/completion.bash debian
