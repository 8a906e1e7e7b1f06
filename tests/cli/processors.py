"""What sysfs says of the processors that programs/processor.c stands in for."""
SHARES = ["topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound"]
UNITS = ["retiring", "bad speculation", "frontend bound", "backend bound"]
BIG_CORE, SMALL_CORE = [40, 10, 30, 20], [10, 20, 30, 40]

X86 = {"format/event": "config:0-7", "format/umask": "config:8-15"}
INTEL = {"type": 4, **X86, "events/slots": "event=0x00,umask=0x4",
         **{f"events/{name}": f"event=0x00,umask={0x80 + i:#x}" for i, name in enumerate(SHARES)}}
ATOM = {"type": 110, "cpus": 0, **X86,
        **{f"events/{name}": f"event={code:#x},umask=0x0"
           for name, code in zip(SHARES, [0xc2, 0x73, 0x71, 0x74])}}
ARM = {"format/event": "config:0-15", "events/cpu_cycles": "event=0x0011",
       "events/inst_retired": "event=0x0008", "events/l1d_cache": "event=0x0004"}
PMUS = {
    "intel": {"cpu": INTEL},
    "hybrid": {"cpu_atom": ATOM, "cpu_core": {**INTEL, "cpus": 1}},
    "amd": {"cpu": {"type": 4, **X86}, "ibs_op": {"type": 111}},
    "amd-filtering": {"cpu": {"type": 4, **X86},
                      "ibs_op": {"type": 111, "format/swfilt": "config2:0"}},
    "arm": {"armv8_cortex_a55": {"type": 108, "cpus": 0, **ARM,
                                 "events/pc_write_retired": "event=0x000c"},
            "armv8_cortex_a76": {"type": 109, "cpus": 1, **ARM,
                                 "events/br_retired": "event=0x0021",
                                 "events/stall_backend": "event=0x0024"}},
}


def shares(lines):
    found = [line for line in lines if "topdown" in line.get("event", "")]
    assert [line["metric-unit"] for line in found] == UNITS * (len(found) // 4)
    return [round(line["metric-value"], 3) for line in found]
