// Each argument names a kind of code for V8 to spend some time in.
function leaf(i) {
	return i + 1;
}

function brief(i) {
	return leaf(i) + 1;
}

function compare(a, b) {
	return a - b;
}

const numbers = Array.from({ length: 2000 }, (_, i) => (i * 7919) % 2003);
const text = numbers.join(" word ");
const shapes = {
	calls() {
		let sum = 0;
		for (let i = 0; i < 20000; i++)
			sum += brief(i);
		return sum;
	},
	sort: () => numbers.slice().sort(compare),
	regexp: () => text.replace(/(\d+)7 (w\w+)/g, (_, number, word) => word + number),
	json: () => JSON.parse(JSON.stringify(numbers), (_, value) => value),
	objects: () => new Map(numbers.map(n => ["key" + n, { n, root: Math.sin(n) }])),
};

function cpuMicroseconds() {
	const { user, system } = process.cpuUsage();
	return user + system;
}

for (const name of process.argv.slice(2))
	for (const end = cpuMicroseconds() + 100000; cpuMicroseconds() < end;)
		shapes[name]();
// A profiler can read generated code only while the process lives.
setTimeout(() => {}, 300);
