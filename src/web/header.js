// What was recorded, and what is missing from it.
'use strict';

/** @param {Catalog} catalog */
function showHeader(catalog) {
  const {title, notices, host, kernel, cpu, version} = catalog.description;
  document.title = `${title} – tacho`;
  Object.assign(byId('title'), {textContent: title, title});
  byId('notices').replaceChildren(...notices.map((notice) => element('li', {}, notice)));
  byId('about').textContent = [host, kernel, cpu, `tacho ${version}`].filter(Boolean).join(' · ');
  byId('legend').replaceChildren(
    ...paintsInUse(catalog).map((paint) =>
      element('span', {}, swatch(paint), PAINT_MEANINGS[paint]),
    ),
  );
}

/** @param {Scene} scene */
function showFacts({catalog: {description}, stacks: {event}, activity, tallies}) {
  const {duration, old} = description;
  const {totals, oldTotals} = event;
  /** @type {HTMLElement[]} */
  const facts = [];
  /** @type {(value: string, meaning: string) => void} */
  const fact = (value, meaning) => {
    facts.push(element('span', {}, element('b', {}, value), ` ${meaning}`));
  };

  if (duration) fact(durationText(duration), 'elapsed');
  fact(GROUPED.format(totals.samples), totals.samples === 1 ? 'sample' : 'samples');
  if (event.hasWaits && event.unit === 'ns') {
    if (activity.all.running) fact(durationText(activity.all.running), 'on the CPU');
    fact(durationText(activity.all.waiting), 'waiting');
  } else if (event.unit !== 'samples') {
    fact(weightText(totals.weight, event), event.name);
  }
  if (activity.tracks.length > 1 && !old) fact(GROUPED.format(activity.tracks.length), 'threads');
  if (old && oldTotals) {
    const amount = Object.assign(new Amount(), {
      weight: totals.weight,
      oldWeight: oldTotals.weight,
    });
    fact(relativeChangeText(amount), `since ${baseName(old.path)}`);
    for (const fate of ['new', 'gone']) {
      const count = tallies.filter((tally) => tally && fateOf(tally.total) === fate).length;
      if (count) fact(GROUPED.format(count), `${count === 1 ? 'function' : 'functions'} ${fate}`);
    }
  }
  if (totals.weight < totals.wholeWeight) {
    fact(shareText(totals.weight, totals.wholeWeight), 'passed the filters');
  }
  if (!event.hasStacks)
    facts.push(element('span', {className: 'warning'}, 'recorded without stacks'));
  byId('facts').replaceChildren(...facts);
  byId('limits').replaceChildren(...event.limits.map((limit) => element('li', {}, limit)));
}
