// Runs functions one after the other, each collected before the next takes its place.
for (let job = 0; job < 12; job++) {
  const run = new Function(
    `return function job${job}(n) { let s = ${job}; while (n--) s = (s * 31 + n) | 0; return s; }`,
  )();
  for (const end = process.cpuUsage().user + 40000; process.cpuUsage().user < end; ) run(100000);
  globalThis.gc();
  globalThis.gc();
}
