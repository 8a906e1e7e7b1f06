// Spends a fifth of a second of CPU time in compiled JavaScript.
function hot(count) {
	let sum = 0;
	for (let i = 0; i < count; i++)
		sum = (sum * 31 + i) % 1000003;
	return sum;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 200000)
	hot(200000);
