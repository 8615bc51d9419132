-- For every server of the cluster that <remote_servers> calls ovprof.
CREATE DATABASE IF NOT EXISTS ovprof;

CREATE TABLE IF NOT EXISTS ovprof.events_local (
    host String,
    session String,
    name String,
    encoding String,
    unit String,
    period UInt64,
    frequency UInt64,
    unit_mask Int64
) ENGINE = ReplacingMergeTree() ORDER BY (host, session, name, encoding, unit, period, frequency, unit_mask);
CREATE TABLE IF NOT EXISTS ovprof.events AS ovprof.events_local
ENGINE = Distributed(ovprof, ovprof, events_local, cityHash64(host));

CREATE TABLE IF NOT EXISTS ovprof.domains_local (
    name String,
    kind String
) ENGINE = ReplacingMergeTree() ORDER BY (name, kind);
CREATE TABLE IF NOT EXISTS ovprof.domains AS ovprof.domains_local
ENGINE = Distributed(ovprof, ovprof, domains_local, cityHash64(name));

CREATE TABLE IF NOT EXISTS ovprof.images_local (
    path String,
    kind String,
    build_id String
) ENGINE = ReplacingMergeTree() ORDER BY (path, kind, build_id);
CREATE TABLE IF NOT EXISTS ovprof.images AS ovprof.images_local
ENGINE = Distributed(ovprof, ovprof, images_local, cityHash64(path));

CREATE TABLE IF NOT EXISTS ovprof.samples_local (
    host String,
    label String,
    session String,
    event String,
    period Int64,
    unit_mask Int64,
    hosted Int64,
    domain String,
    domain_id Int64,
    vcpu Int64,
    mode String,
    cgroup String,
    process String,
    pid Int64,
    thread String,
    tid Int64,
    cpu Int64,
    image String,
    symbol String,
    unnamed String,
    stack_state String,
    stack_images Array(String),
    stack_symbols Array(String),
    stack_inlined Array(UInt8),
    time DateTime,
    samples UInt64,
    weight UInt64,
    squares Float64,
    push UInt64
) ENGINE = MergeTree() PARTITION BY toMonday(time)
ORDER BY (toStartOfMinute(time), host, event, process, image, symbol);
CREATE TABLE IF NOT EXISTS ovprof.samples AS ovprof.samples_local
ENGINE = Distributed(ovprof, ovprof, samples_local, push);

CREATE TABLE IF NOT EXISTS ovprof.parts_local (
    recording String,
    run Int64,
    segment Int64,
    minute DateTime,
    version UInt64,
    push UInt64,
    host String,
    session String,
    first_time Int64,
    last_time Int64,
    samples UInt64,
    lost UInt64,
    throttled UInt64,
    throttled_ns UInt64,
    map_losses UInt64
) ENGINE = MergeTree() PARTITION BY toMonday(minute) ORDER BY last_time;
CREATE TABLE IF NOT EXISTS ovprof.parts AS ovprof.parts_local
ENGINE = Distributed(ovprof, ovprof, parts_local, push);
