// Rates, from counters that are read now and then.

const WINDOW_MS = 10_000;

export class Rates {
  /** @type {Map<string, {at: number, count: number}[]>} */
  #samples = new Map();

  /**
   * Forgets the counters that are not among those given.
   * @param {Map<string, number>} counts
   * @returns {Map<string, number>} the rise a second, of those that have been read before and have not started again
   */
  update(counts) {
    const at = performance.now();
    const earlier = this.#samples;
    const rates = new Map();
    this.#samples = new Map();
    for (const [id, count] of counts) {
      const kept = (earlier.get(id) ?? []).filter((sample) => at - sample.at < WINDOW_MS && sample.count <= count);
      if (kept.length > 0) rates.set(id, (1000 * (count - kept[0].count)) / (at - kept[0].at));
      this.#samples.set(id, [...kept, { at, count }]);
    }
    return rates;
  }
}
