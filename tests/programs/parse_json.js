// Keeps node busy in its own C++ code.
const text = JSON.stringify(Array.from({length: 5000}, (_, id) => ({id, name: `row ${id}`})));
for (const end = process.cpuUsage().user + 200000; process.cpuUsage().user < end; ) JSON.parse(text);
