import { median } from '../median.ts';

const text = JSON.stringify(Array.from({ length: 2000 }, (_, index) => ({ name: `item-${index}`, list: [index] })));

function sample(): number {
  const began = performance.now();
  JSON.stringify(JSON.parse(text));
  return performance.now() - began;
}

/** A shared machine's speed drifts. This times one small task every second, and gives the median when it is stopped. */
export function gaugeSlowness(): () => number {
  const samples = [sample()];
  const timer = setInterval(() => samples.push(sample()), 1000);
  return () => {
    clearInterval(timer);
    return median(samples);
  };
}
