# SPDX-License-Identifier: GPL-2.0-or-later
AM_CPPFLAGS = -D_GNU_SOURCE -DSYSCONFDIR='"$(sysconfdir)"' -iquote $(top_srcdir) \
	$(ELF_CFLAGS) $(SQLITE_CFLAGS) $(PACKING_CFLAGS) $(UNWIND_CFLAGS) $(XEN_CFLAGS) $(BPF_CFLAGS) \
	$(UNICORN_CFLAGS) $(NCURSES_CFLAGS) $(UTF8PROC_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(LTO)
# Optimizing at link time is slow, so it is kept for the programs whose speed counts.
AM_LDFLAGS = $(NO_LTO)
ovprof_LDFLAGS =
ovprofd_LDFLAGS =
tests_tools_replay_LDFLAGS =
tests_tools_replay_stacks_LDFLAGS =
ARFLAGS = cr

bin_PROGRAMS = ovprof ovprofd
noinst_PROGRAMS = examples/workload
noinst_LIBRARIES = libreport.a libdaemon.a libsymbols.a libstore.a libbase.a

# In the order in which they may use each other.
daemon_libraries = libdaemon.a libsymbols.a libstore.a libbase.a \
	$(BPF_LIBS) $(ELF_LIBS) $(SQLITE_LIBS) $(PACKING_LIBS) $(UNWIND_LIBS) $(XEN_LIBS) $(UTF8PROC_LIBS)
LDADD = libreport.a $(daemon_libraries) $(NCURSES_LIBS) -lm

ovprof_SOURCES = \
	cli/annotate.c cli/count.c cli/daemon.c cli/daemon.h cli/diff.c cli/doctor.c cli/events.c \
	cli/export.c cli/import.c cli/importer.c cli/importer.h cli/info.c cli/main.c cli/merge.c \
	cli/oprofile/common.c cli/oprofile/daemonrc.c cli/oprofile/daemonrc.h \
	cli/oprofile/ocount.c cli/oprofile/opannotate.c cli/oprofile/oparchive.c \
	cli/oprofile/opcontrol.c cli/oprofile/operf.c cli/oprofile/ophelp.c \
	cli/oprofile/opreport.c cli/oprofile/oprofile.h cli/output.c cli/output.h \
	cli/perf_options.c cli/perf_options.h cli/push.c cli/record.c cli/report.c cli/sql.c \
	cli/table_options.c cli/table_options.h cli/top/keys.c cli/top/keys.h cli/top/model.c \
	cli/top/model.h cli/top/page.c cli/top/page.h cli/top/place.h cli/top/screen.c \
	cli/top/screen.h cli/top/session.c cli/top/session.h cli/top/top.c cli/top/tree_page.c \
	cli/verb.h

ovprofd_SOURCES = daemon/main.c
ovprofd_LDADD = $(daemon_libraries)

if HAVE_UNICORN
bin_PROGRAMS += ovprof-sim
endif
ovprof_sim_SOURCES = \
	sim/board.h sim/gdb_server.c sim/gdb_server.h sim/machine.c sim/machine.h sim/main.c \
	sim/monitor_model.c sim/monitor_model.h
ovprof_sim_LDADD = libsymbols.a libbase.a $(ELF_LIBS) $(PACKING_LIBS) $(UNICORN_LIBS) $(UTF8PROC_LIBS)

examples_workload_LDADD =

libbase_a_SOURCES = \
	base/arena.c base/arena.h base/buffer.c base/buffer.h base/cursor.h base/error.c \
	base/error.h base/gzip.c base/gzip.h base/hash_table.c base/hash_table.h base/id_table.c \
	base/id_table.h base/limits.h base/options.c base/options.h base/os/file.c base/os/file.h \
	base/os/process.c base/os/process.h base/os/regular_file.c base/os/regular_file.h \
	base/os/replacement.c base/os/replacement.h base/os/sysfs.c base/os/sysfs.h base/parse.c \
	base/parse.h base/range_map.c base/range_map.h base/text/csv.c base/text/csv.h \
	base/text/escape.c base/text/escape.h base/text/format.c base/text/format.h \
	base/text/json.c base/text/json.h base/text/split.c base/text/split.h base/text/suggest.c \
	base/text/suggest.h base/text/typed_file.c base/text/typed_file.h base/text/width.c \
	base/text/width.h base/util.c base/util.h base/vec.c base/vec.h

libstore_a_SOURCES = \
	store/chunk.c store/chunk.h store/count_sum.c store/count_sum.h store/event_name.c \
	store/event_name.h store/file.c store/file.h store/fleet/address.c store/fleet/address.h \
	store/fleet/http.c store/fleet/http.h store/fleet/parts.c store/fleet/parts.h \
	store/fleet/read.c store/fleet/read.h store/fleet/row_binary.c store/fleet/row_binary.h \
	store/fleet/tables.c store/fleet/tables.h store/fleet/write.c store/fleet/write.h \
	store/migration.c store/migration.h store/model.c store/model.h store/recording.c \
	store/recording.h store/samples.c store/samples.h store/scan.c store/scan.h store/schema.c \
	store/schema.h store/session_dir.c store/session_dir.h store/sql.c store/sql.h \
	store/totals.c store/totals.h store/user_query.c store/user_query.h \
	store/write/borrowed_names.c store/write/borrowed_names.h store/write/coverage.c \
	store/write/coverage.h store/write/merge.c store/write/merge.h store/write/open_segment.c \
	store/write/open_segment.h store/write/provisional.c store/write/provisional.h \
	store/write/retention.c store/write/retention.h store/write/stale_totals.c \
	store/write/stale_totals.h store/write/writer.c store/write/writer.h

libsymbols_a_SOURCES = \
	symbols/arch.c symbols/arch.h symbols/build_id.c symbols/build_id.h symbols/disassembler.c \
	symbols/disassembler.h symbols/dwarf/cfi.c symbols/dwarf/cfi.h symbols/dwarf/debug_info.c \
	symbols/dwarf/debug_info.h symbols/dwarf/file.c symbols/dwarf/file.h \
	symbols/dwarf/inlined_names.c symbols/dwarf/inlined_names.h symbols/dwarf/line_table.c \
	symbols/dwarf/line_table.h symbols/dwarf/package.c symbols/dwarf/package.h \
	symbols/dwarf/split.c symbols/dwarf/split.h symbols/elf/arch.c symbols/elf/arch.h \
	symbols/elf/cache.c symbols/elf/cache.h symbols/elf/debuginfod.c symbols/elf/debuginfod.h \
	symbols/elf/dynamic.c symbols/elf/dynamic.h symbols/elf/eh_frame.c symbols/elf/eh_frame.h \
	symbols/elf/embedded.c symbols/elf/embedded.h symbols/elf/file.c symbols/elf/file.h \
	symbols/elf/finder.c symbols/elf/finder.h symbols/elf/go_table.c symbols/elf/go_table.h \
	symbols/elf/inferred_sections.c symbols/elf/inferred_sections.h symbols/elf/layout.c \
	symbols/elf/layout.h symbols/elf/plt.c symbols/elf/plt.h symbols/elf/symbols.c \
	symbols/elf/symbols.h symbols/jit/code.h symbols/jit/dump.c symbols/jit/dump.h \
	symbols/jit/dump_lines.c symbols/jit/dump_lines.h symbols/jit/map.c symbols/jit/map.h \
	symbols/jit/rule.c symbols/jit/rule.h symbols/jit/tsc_clock.h symbols/kernel/given.c \
	symbols/kernel/given.h symbols/kernel/guest.c symbols/kernel/guest.h \
	symbols/kernel/image.c symbols/kernel/image.h symbols/kernel/kallsyms.c \
	symbols/kernel/kallsyms.h symbols/kernel/landmarks.c symbols/kernel/landmarks.h \
	symbols/kernel/rules.c symbols/kernel/rules.h symbols/kernel/saved_registers.h \
	symbols/kernel/symbols.c symbols/kernel/symbols.h symbols/kernel/vmcoreinfo.c \
	symbols/kernel/vmcoreinfo.h symbols/names/demangle.c symbols/names/demangle.h \
	symbols/names/function_name.c symbols/names/function_name.h symbols/names/java.c \
	symbols/names/java.h symbols/names/name_key.c symbols/names/name_key.h \
	symbols/names/namer.c symbols/names/namer.h symbols/symtab.c symbols/symtab.h \
	symbols/unpack.c symbols/unpack.h symbols/unwind/arm64.c symbols/unwind/derive.c \
	symbols/unwind/derive.h symbols/unwind/firmware.c symbols/unwind/firmware.h \
	symbols/unwind/instruction.h symbols/unwind/rule_cache.c symbols/unwind/rule_cache.h \
	symbols/unwind/table.c symbols/unwind/table.h symbols/unwind/thumb.c symbols/unwind/x86.c \
	symbols/unwind_rule.h symbols/x86_encoding.c symbols/x86_encoding.h

libdaemon_a_SOURCES = \
	daemon/capture/capture.c daemon/capture/capture.h daemon/capture/common.bpf.h \
	daemon/capture/kvm.c daemon/capture/kvm.h daemon/capture/kvm_settings.h \
	daemon/capture/layout.c daemon/capture/layout.h daemon/capture/program.c \
	daemon/capture/program.h daemon/capture/settings.h daemon/counting.c daemon/counting.h \
	daemon/doctor.c daemon/doctor.h daemon/doctor_board.c daemon/events/catalog.c \
	daemon/events/counters.c daemon/events/counters.h daemon/events/cpu_tables.c \
	daemon/events/cpu_tables.h daemon/events/event.c daemon/events/event.h \
	daemon/events/generic.c daemon/events/generic.h daemon/events/groups.c \
	daemon/events/groups.h daemon/events/list.c daemon/events/parse.c daemon/events/parse.h \
	daemon/events/pmu.c daemon/events/pmu.h daemon/events/tracepoints.c \
	daemon/events/tracepoints.h daemon/guests/domains.c daemon/guests/domains.h \
	daemon/guests/given_kernels.c daemon/guests/given_kernels.h daemon/guests/guest.c \
	daemon/guests/guest.h daemon/guests/guest_files.c daemon/guests/guest_files.h \
	daemon/guests/guest_machine.c daemon/guests/guest_machine.h daemon/guests/guest_modules.c \
	daemon/guests/guest_modules.h daemon/guests/guest_tasks.c daemon/guests/guest_tasks.h \
	daemon/guests/memory_search.c daemon/guests/memory_search.h daemon/guests/ram.c \
	daemon/guests/ram.h daemon/guests/survey.c daemon/guests/survey.h daemon/guests/vcpus.c \
	daemon/guests/vcpus.h daemon/guests/vmm.c daemon/guests/vmm.h daemon/guests/xen_image.c \
	daemon/guests/xen_image.h daemon/images/file_watch.c daemon/images/file_watch.h \
	daemon/images/identity.c daemon/images/identity.h daemon/images/image.c \
	daemon/images/image.h daemon/images/keep.c daemon/images/keep.h daemon/images/loader.c \
	daemon/images/loader.h daemon/images/shared_symbols.c daemon/images/shared_symbols.h \
	daemon/images/symbols.c daemon/images/symbols.h daemon/images/unwind_info.c \
	daemon/images/unwind_info.h daemon/import.c daemon/import.h daemon/introspect/access.h \
	daemon/introspect/btf.c daemon/introspect/btf.h daemon/introspect/copy.h \
	daemon/introspect/files.c daemon/introspect/files.h daemon/introspect/find_kernel.c \
	daemon/introspect/find_kernel.h daemon/introspect/layout.c daemon/introspect/layout.h \
	daemon/introspect/mappings.c daemon/introspect/mappings.h daemon/introspect/memory.c \
	daemon/introspect/memory.h daemon/introspect/modules.c daemon/introspect/modules.h \
	daemon/introspect/paging.h daemon/introspect/paused.c daemon/introspect/paused.h \
	daemon/introspect/state.h daemon/introspect/structures.h daemon/jit/dotnet.c \
	daemon/jit/hotspot.c daemon/jit/hotspot.h daemon/jit/java.c daemon/jit/jit.c \
	daemon/jit/jit.h daemon/jit/node.c daemon/jit/process.c daemon/jit/process.h \
	daemon/jit/python.c daemon/jit/runtime.h daemon/jit/settings.c daemon/jit/settings.h \
	daemon/machine/address_space.c daemon/machine/address_space.h daemon/machine/arguments.c \
	daemon/machine/arguments.h daemon/machine/bare_metal.c daemon/machine/cgroups.c \
	daemon/machine/cgroups.h daemon/machine/copied_code.c daemon/machine/copied_code.h \
	daemon/machine/file_match.c daemon/machine/file_match.h daemon/machine/imported.c \
	daemon/machine/kernel_space.c daemon/machine/kernel_space.h daemon/machine/live.c \
	daemon/machine/machine.c daemon/machine/machine.h daemon/machine/mapped_files.c \
	daemon/machine/mapped_files.h daemon/machine/moved_code.c daemon/machine/moved_code.h \
	daemon/machine/permanent_code.c daemon/machine/permanent_code.h daemon/machine/scripts.c \
	daemon/machine/scripts.h daemon/machine/tasks.c daemon/machine/tasks.h \
	daemon/machine/transient_code.c daemon/machine/transient_code.h daemon/output.c \
	daemon/output.h daemon/pipeline/batch.c daemon/pipeline/batch.h daemon/pipeline/contexts.c \
	daemon/pipeline/contexts.h daemon/pipeline/lane_ids.c daemon/pipeline/lane_ids.h \
	daemon/pipeline/lanes.c daemon/pipeline/lanes.h daemon/pipeline/parking.c \
	daemon/pipeline/parking.h daemon/pipeline/pipeline.c daemon/pipeline/pipeline.h \
	daemon/pipeline/precise_leaf.c daemon/pipeline/precise_leaf.h \
	daemon/pipeline/record_names.c daemon/pipeline/record_names.h \
	daemon/pipeline/segment_builder.c daemon/pipeline/segment_builder.h \
	daemon/pipeline/store_thread.c daemon/pipeline/store_thread.h \
	daemon/pipeline/wall_clock/kept_stack.c daemon/pipeline/wall_clock/kept_stack.h \
	daemon/pipeline/wall_clock/prober.c daemon/pipeline/wall_clock/prober.h \
	daemon/pipeline/wall_clock/thread_time.c daemon/pipeline/wall_clock/thread_time.h \
	daemon/pipeline/wall_clock/wall_clock.c daemon/pipeline/wall_clock/wall_clock.h \
	daemon/python/build.c daemon/python/build.h daemon/python/code.c daemon/python/code.h \
	daemon/python/plan.h daemon/python/remote.c daemon/python/remote.h daemon/python/walk.h \
	daemon/record_options.c daemon/record_options.h daemon/recorder.c daemon/recorder.h \
	daemon/recorder_child.c daemon/recorder_child.h daemon/run/command.c daemon/run/command.h \
	daemon/run/run_loop.c daemon/run/run_loop.h daemon/run/scope.c daemon/run/scope.h \
	daemon/run/team.c daemon/run/team.h daemon/runtimes/code_watch.c \
	daemon/runtimes/code_watch.h daemon/runtimes/generated_code.c \
	daemon/runtimes/generated_code.h daemon/runtimes/jitdump.c daemon/runtimes/jvm.c \
	daemon/runtimes/jvm.h daemon/runtimes/perf_map.c daemon/runtimes/python.c \
	daemon/runtimes/python.h daemon/runtimes/runtime.h daemon/service/control.c \
	daemon/service/control.h daemon/service/requests.c daemon/service/requests.h \
	daemon/service/service.c daemon/service/service.h daemon/sources/board/board.c \
	daemon/sources/board/board.h daemon/sources/board/counting.c \
	daemon/sources/board/event_table.c daemon/sources/board/event_table.h \
	daemon/sources/board/events.c daemon/sources/board/events.h \
	daemon/sources/board/gdb_remote.c daemon/sources/board/gdb_remote.h \
	daemon/sources/board/link.c daemon/sources/board/link.h daemon/sources/board/link_gdb.c \
	daemon/sources/board/link_gdb.h daemon/sources/board/link_memory.c \
	daemon/sources/board/options.c daemon/sources/board/options.h \
	daemon/sources/board/regions.c daemon/sources/board/regions.h daemon/sources/board/ring.c \
	daemon/sources/board/ring.h daemon/sources/board/source.c daemon/sources/counter_set.h \
	daemon/sources/module/device.c daemon/sources/module/device.h daemon/sources/module/ring.c \
	daemon/sources/module/ring.h daemon/sources/module/source.c daemon/sources/perf/counters.c \
	daemon/sources/perf/counters.h daemon/sources/perf/counting.c \
	daemon/sources/perf/decode_sample.c daemon/sources/perf/decoder.c \
	daemon/sources/perf/decoder.h daemon/sources/perf/exit_format.c \
	daemon/sources/perf/exit_format.h daemon/sources/perf/exit_pairs.c \
	daemon/sources/perf/exit_pairs.h daemon/sources/perf/exit_stream.c \
	daemon/sources/perf/exit_stream.h daemon/sources/perf/exits.c daemon/sources/perf/exits.h \
	daemon/sources/perf/fallback.c daemon/sources/perf/fallback.h daemon/sources/perf/layout.h \
	daemon/sources/perf/open.c daemon/sources/perf/open.h daemon/sources/perf/ring.c \
	daemon/sources/perf/ring.h daemon/sources/perf/ring_groups.c \
	daemon/sources/perf/ring_groups.h daemon/sources/perf/side_band.c \
	daemon/sources/perf/side_band.h daemon/sources/perf/source.c \
	daemon/sources/perf/stack_copy.c daemon/sources/perf/stack_copy.h \
	daemon/sources/perf/switches.c daemon/sources/perf/switches.h \
	daemon/sources/perf_data/file.c daemon/sources/perf_data/file.h \
	daemon/sources/perf_data/header.c daemon/sources/perf_data/header.h \
	daemon/sources/perf_data/reader.c daemon/sources/perf_data/reader.h \
	daemon/sources/perf_data/waits.c daemon/sources/perf_data/waits.h \
	daemon/sources/probe/source.c daemon/sources/rates.c daemon/sources/rates.h \
	daemon/sources/sizing.c daemon/sources/sizing.h daemon/sources/source.c \
	daemon/sources/source.h daemon/sources/stack_pieces.c daemon/sources/stack_pieces.h \
	daemon/sources/xen/domains.c daemon/sources/xen/domains.h daemon/sources/xen/options.c \
	daemon/sources/xen/options.h daemon/sources/xen/pause.c daemon/sources/xen/pause.h \
	daemon/sources/xen/pinning.c daemon/sources/xen/pinning.h daemon/sources/xen/poll.c \
	daemon/sources/xen/ram.c daemon/sources/xen/ram.h daemon/sources/xen/reader.c \
	daemon/sources/xen/reader.h daemon/sources/xen/source.c daemon/sources/xen/xenoprof.c \
	daemon/sources/xen/xenoprof.h daemon/stacks/kernel_roles.c daemon/stacks/kernel_roles.h \
	daemon/stacks/stack_builder.c daemon/stacks/stack_builder.h daemon/stacks/unwind.c \
	daemon/stacks/unwind.h daemon/stacks/unwind_expression.c daemon/stacks/unwind_expression.h \
	daemon/stacks/unwind_firmware.c daemon/stacks/unwind_firmware.h \
	daemon/stacks/unwind_state.c daemon/stacks/unwind_state.h daemon/stream/record.h \
	daemon/stream/record_log.c daemon/stream/record_log.h daemon/stream/sched_facts.h \
	daemon/stream/script_frame.h daemon/stream/stream.c daemon/stream/stream.h \
	daemon/system/procfs.c daemon/system/procfs.h daemon/system/sleeper.c \
	daemon/system/sleeper.h daemon/system/xen.c daemon/system/xen.h kmod/intel/cores.c \
	kmod/intel/identify.c

libreport_a_SOURCES = \
	report/analysis/call_graph.c report/analysis/call_graph.h report/analysis/call_paths.c \
	report/analysis/call_paths.h report/analysis/call_tree.c report/analysis/call_tree.h \
	report/analysis/counts.c report/analysis/counts.h report/analysis/diff.c \
	report/analysis/diff.h report/analysis/explain.c report/analysis/explain.h \
	report/analysis/frame_roles.c report/analysis/frame_roles.h report/analysis/gaps.c \
	report/analysis/gaps.h report/analysis/gate.c report/analysis/gate.h \
	report/analysis/jit_advice.c report/analysis/jit_advice.h report/analysis/matcher.c \
	report/analysis/matcher.h report/analysis/outline.c report/analysis/outline.h \
	report/analysis/summary.c report/analysis/summary.h report/analysis/truncation.c \
	report/analysis/truncation.h report/annotate/annotation.c report/annotate/annotation.h \
	report/annotate/disassembly.c report/annotate/disassembly.h report/annotate/functions.c \
	report/annotate/functions.h report/annotate/source_files.c report/annotate/source_files.h \
	report/file/backend.c report/file/backend.h report/file/query.c report/file/query.h \
	report/fleet/backend.c report/fleet/backend.h report/fleet/fields.c report/fleet/fields.h \
	report/fleet/push.c report/fleet/push.h report/fleet/query.c report/fleet/query.h \
	report/formats/callgrind.c report/formats/csv.c report/formats/export.c \
	report/formats/export.h report/formats/firefox.c report/formats/folded.c \
	report/formats/format.c report/formats/format.h report/formats/html/comparison.c \
	report/formats/html/comparison.h report/formats/html/document.c \
	report/formats/html/document.h report/formats/html/lines.c report/formats/html/lines.h \
	report/formats/html/profile.c report/formats/html/tree.c report/formats/html/tree.h \
	report/formats/json.c report/formats/json.h report/formats/oprofile/layout.h \
	report/formats/oprofile/table.c report/formats/oprofile/table.h \
	report/formats/oprofile/text.c report/formats/oprofile/xml.c report/formats/perf_script.c \
	report/formats/pprof.c report/formats/samples.c report/formats/text/annotation.c \
	report/formats/text/command.c report/formats/text/counts.c report/formats/text/diff.c \
	report/formats/text/graph.c report/formats/text/query.c report/formats/text/report.c \
	report/formats/text/summary.c report/formats/text/table.c report/formats/text/table.h \
	report/formats/text/tree.c report/input.c report/input.h report/names/builds.c \
	report/names/builds.h report/names/given_files.c report/names/given_files.h \
	report/names/guest_names.c report/names/guest_names.h report/names/images.c \
	report/names/images.h report/names/late_names.c report/names/late_names.h \
	report/names/lines.c report/names/lines.h report/names/symbolizer.c \
	report/names/symbolizer.h report/query/backend.h report/query/code_table.c \
	report/query/code_table.h report/query/field.c report/query/field.h report/query/filter.c \
	report/query/filter.h report/query/profile.c report/query/profile.h report/query/query.c \
	report/query/query.h report/query/sample_list.c report/query/sample_list.h \
	report/query/stack_filter.c report/query/stack_filter.h report/query/stacks.c \
	report/query/stacks.h report/query/statistics.c report/query/statistics.h \
	report/query/time_range.c report/query/time_range.h report/sql/batches.c \
	report/sql/batches.h report/sql/tables.c report/sql/tables.h

# The web page's sources are built into ovprof. The scripts are joined in this order.
html = $(srcdir)/report/formats/html
js = $(html)/scripts
html_scripts = $(js)/text.js $(js)/data.js $(js)/samples.js $(js)/frames.js $(js)/canvas.js \
	$(js)/flame.js $(js)/timeline.js $(js)/table.js $(js)/selection.js $(js)/page.js \
	$(js)/profile.js $(js)/comparison.js $(js)/main.js
nodist_libreport_a_SOURCES = html_files.c
CLEANFILES = html_files.c

html_files = $(html)/page.html $(html)/style.css $(html_scripts)

html_files.c: $(html_files)
	$(AM_V_GEN){ $(srcdir)/scripts/embed html_page $(html)/page.html && \
		$(srcdir)/scripts/embed html_style $(html)/style.css && \
		$(srcdir)/scripts/embed html_script $(html_scripts); } >$@.tmp && mv $@.tmp $@

# So are the BPF programs.
capture_files = $(srcdir)/daemon/capture/capture.bpf.c $(srcdir)/daemon/capture/kvm.bpf.c \
	$(srcdir)/daemon/capture/waits.bpf.c $(srcdir)/daemon/stream/sched_facts.h \
	$(srcdir)/daemon/capture/python.bpf.c $(srcdir)/daemon/python/walk.h \
	$(srcdir)/daemon/python/plan.h $(srcdir)/daemon/stream/script_frame.h \
	$(srcdir)/daemon/capture/common.bpf.h $(srcdir)/daemon/capture/settings.h \
	$(srcdir)/daemon/capture/kvm_settings.h $(srcdir)/daemon/introspect/copy.h \
	$(srcdir)/daemon/introspect/paging.h $(srcdir)/daemon/introspect/state.h \
	$(srcdir)/daemon/introspect/structures.h $(srcdir)/kmod/stack_copy.h $(srcdir)/kmod/stack_piece.h
if HAVE_BPF
nodist_libdaemon_a_SOURCES = bpf_objects.c
endif
CLEANFILES += capture.bpf.o kvm.bpf.o waits.bpf.o python.bpf.o bpf_objects.c

bpf_objects.c: $(capture_files)
	$(AM_V_GEN)for name in capture kvm waits python; do \
		$(CLANG) -target bpf -mcpu=v2 -ffreestanding -O2 -g $(WARNINGS) -D$(BPF_ARCH) -iquote $(srcdir) \
			$(BPF_INCLUDES) -c $(srcdir)/daemon/capture/$$name.bpf.c -o $$name.bpf.o && \
		$(srcdir)/scripts/embed $${name}_object $$name.bpf.o || exit; \
	done >$@.tmp && mv $@.tmp $@

# Each test program is one source file of the same name, unless it says otherwise.
check_PROGRAMS = \
	tests/tools/check_derived tests/tools/dump_kallsyms tests/tools/dump_lines tests/tools/dump_stacks tests/tools/dump_symbols \
	tests/tools/make_recording tests/tools/verify_kernel tests/tools/replay tests/tools/replay_stacks

# Tests build their inputs with these. A program that uses them links with $(with_writers).
check_LIBRARIES = tests/libwriters.a
tests_libwriters_a_SOURCES = \
	tests/guest/code.c tests/guest/code.h tests/guest/structures.c tests/guest/structures.h \
	tests/guest/model.c tests/guest/model.h tests/guest/observer.c tests/guest/observer.h \
	tests/writers/dwarf.c tests/writers/dwarf.h tests/writers/elf.c tests/writers/elf.h \
	tests/writers/recording.c tests/writers/recording.h tests/writers/statement.c \
	tests/writers/statement.h
with_writers = tests/libwriters.a $(LDADD)
tests_tools_make_recording_LDADD = $(with_writers)

if HAVE_CMOCKA
TESTS = \
	tests/unit/arguments tests/unit/base tests/unit/busy_machine \
	tests/unit/diff tests/unit/dwarf tests/unit/elf tests/unit/events tests/unit/exits \
	tests/unit/guests tests/unit/jit_files tests/unit/jitdump \
	tests/unit/kmod tests/unit/names tests/unit/perf_decoder tests/unit/perf_ring tests/unit/pipeline \
	tests/unit/properties tests/unit/runtimes tests/unit/sizing tests/unit/store tests/unit/symbols \
	tests/unit/thread_time tests/unit/time_range tests/unit/unwind
check_PROGRAMS += $(TESTS)
LDADD += $(CMOCKA_LIBS)
endif

tests_unit_diff_LDADD = $(with_writers)
tests_unit_dwarf_LDADD = $(with_writers)
tests_unit_elf_LDADD = $(with_writers)
tests_unit_guests_LDADD = $(with_writers)
tests_unit_store_LDADD = $(with_writers)
tests_unit_unwind_LDADD = $(with_writers)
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
	tests/fuzz/guest.c tests/fuzz/python.c tests/fuzz/server.c tests/fuzz/sources.c tests/fuzz/store.c tests/fuzz/symbols.c \
	tests/fuzz/targets.c tests/fuzz/targets.h tests/fuzz/typed.c
check_PROGRAMS += tests/fuzz/rerun
tests_fuzz_rerun_SOURCES = tests/fuzz/rerun.c $(fuzz_targets)
tests_fuzz_rerun_LDADD = $(with_writers)
# tests/fuzz/run builds this one, with clang.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_targets)
tests_fuzz_fuzzer_LDADD = $(with_writers)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

bench: test-programs
	$(top_srcdir)/tests/bench/run $(abs_builddir)

.PHONY: test-programs bench

nobase_dist_doc_DATA = \
	CHANGELOG.md CONTRIBUTING.md README.md docs/analysis.md docs/annotate.md docs/architecture.md \
	docs/daemon.md docs/top.md \
	docs/events.md docs/exports.md docs/sql.md docs/fleet.md docs/format.md docs/glossary.md docs/guests.md \
	docs/migrating.md docs/module.md docs/msc8251.md docs/page.md docs/page.png docs/performance.md \
	docs/blind_spots.md docs/languages.md docs/calls.md docs/comparing.md \
	docs/probe.md docs/stacks.md docs/symbols.md docs/testing.md docs/usage.md docs/waits.md

# The module is installed as source, for DKMS to build.
kmoddir = $(prefix)/src/$(PACKAGE)-$(VERSION)
kmod_files = \
	kmod/intel/cores.c kmod/intel/cores.h kmod/linux/intel_reserve.c kmod/linux/intel_reserve.h \
	kmod/intel/identify.c kmod/intel/pmu.c kmod/intel/pmu.h kmod/intel/registers.h \
	kmod/linux/Kbuild kmod/linux/abi.h kmod/linux/compat.h kmod/linux/counters.c \
	kmod/linux/intel.c kmod/linux/intel_hardware.c kmod/linux/intel_platform.h kmod/linux/main.c \
	kmod/linux/sample.c kmod/linux/session.h kmod/random.h kmod/record.h kmod/ring.h kmod/stack_copy.h \
	kmod/stack_piece.h kmod/types.h
udevrulesdir = $(prefix)/lib/udev/rules.d
dist_udevrules_DATA = kmod/linux/60-ovprof.rules

# The firmware driver is installed as source too, with the examples that show how to build it.
firmwaredir = $(pkgdatadir)
nobase_dist_firmware_DATA = \
	examples/cortex-m/firmware.ld examples/cortex-m/main.c examples/cortex-m/systick.c \
	examples/cortex-m/systick.h examples/msc8251/board.c examples/msc8251/firmware.ld \
	examples/msc8251/main.c kmod/firmware/agent.c kmod/firmware/agent.h kmod/firmware/board.h \
	kmod/firmware/control.h kmod/msc8251/monitor.c kmod/msc8251/ovprof.h \
	kmod/msc8251/registers.h kmod/ring.h kmod/types.h sim/board.h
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

EXTRA_DIST = $(capture_files) $(kmod_files) kmod/linux/dkms.conf .clang-format .clang-tidy .eslintrc.json \
	daemon/service/ovprofd.service.in $(html_files) tests/soak \
	scripts tests/bench tests/cli tests/fleet tests/heavy tests/programs tests/sim tests/vm \
	examples/words.cc tests/run tests/exports.bash \
	tests/lib.bash tests/perfconfig tests/stacks.bash tests/waits.bash tests/python.bash tests/perf_stream.bash tests/failures.bash tests/browser.bash tests/unit/fixture.h tests/unit/images.h tests/unit/support.h \
	tests/formats tests/install tests/fuzz/corpus tests/fuzz/corpus.bats tests/fuzz/run \
	tests/fuzz/seeds.bash cli/completion.bash debian
