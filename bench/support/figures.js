// A figure that could not be measured is NaN, and so is all that is computed from it.

export const NOT_MEASURED = "not measured";

/** How long, how many or how often: the second value under BENCH_QUICK=1. */
export const size = (full, quick) => (process.env.BENCH_QUICK === "1" ? quick : full);

export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function percentile(values, rank) {
  if (values.length === 0 || values.some(Number.isNaN)) return NaN;
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1];
}
export const median = (values) => percentile(values, 50);

/** Runs the jobs in turn, round after round, so that noise falls on all alike. Gives each field's median by job. */
export async function medians(rounds, jobs) {
  const samples = jobs.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, job] of jobs.entries()) samples[index].push(await job(round));
  }
  return samples.map(([warmUp, ...rest]) =>
    Object.fromEntries(Object.keys(warmUp).map((key) => [key, median(rest.map((sample) => sample[key]))])),
  );
}

export const atMost = (value, limit) => (Number.isNaN(value - limit) ? undefined : value <= limit);

function shown(unit) {
  return (value) => {
    if (Number.isNaN(value)) return NOT_MEASURED;
    const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    return value.toLocaleString("en-US", digits) + unit;
  };
}
export const [count, ms, kB, MB, percent, times] = ["", " ms", " kB", " MB", "%", "×"].map(shown);

/** A program's time and memory. */
export const cost = (name, { time, memory }) =>
  `${name} ${Number.isNaN(time) ? NOT_MEASURED : `${ms(time)}, ${MB(memory)}`}`;
