// The timeline: a track for all threads and one for each, in which to pick threads and a range.
'use strict';

const AXIS_HEIGHT = 16;
const OVERVIEW_HEIGHT = 28;
const TRACKS_TOP = AXIS_HEIGHT + OVERVIEW_HEIGHT;
const TRACK_HEIGHT = 17;
const MOST_TRACKS_IN_SIGHT = 5.5;
const TRACKS_AT_A_TIME = 32;
const BIN_WIDTH = 3;
const FEWEST_BINS = 40;
const TICKS_PER_BIN = 3;
const USUAL_PERIOD = 1e6;
const SHORTEST_DRAG = 3;
const TICK_SPACING = 90;
const KEY_STEPS = 20;

/** @typedef {{bins: Float64Array, peak: number}} Bars */

/** @param {Lane} lane */
function laneText({name, id}) {
  return `${name || 'unnamed'} ${id}`.trim();
}

/**
 * @param {number[]} range
 * @param {Header} header
 */
function rangeText(range, {slotLength}) {
  const step = Math.max(slotLength, ((range[1] - range[0]) * slotLength) / 100);
  return range.map((slot) => instantText(slot * slotLength, step)).join(' – ');
}

class Timeline {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Track[]} Below that of all threads. */
    this.tracks = [];
    /** @type {{from: number, to: number}|null} In pixels. */
    this.drag = null;
    /** The track that the keys have led to. */
    this.cursor = -1;
    this.labels = new Labels();
    this.bars = new Memo();
    this.surface = new Surface(
      byId('timeline'),
      () => this.show(page.scene),
      () => this.draw(),
    );
    const {canvas, holder} = this.surface;
    canvas.onpointerdown = (event) => this.startDrag(event);
    canvas.onpointermove = (event) => this.movePointer(event);
    canvas.onpointerup = () => this.endDrag();
    canvas.onpointerleave = hideTooltip;
    canvas.onpointercancel = holder.onblur = () => {
      this.drag = null;
      this.cursor = -1;
      this.draw();
    };
  }

  /** Where the names end and the time begins. */
  get left() {
    return Math.min(230, Math.round(this.surface.width / 3));
  }

  get slotWidth() {
    return (this.surface.width - this.left) / this.page.catalog.description.slots;
  }

  /** @param {Scene} scene */
  show({activity, stacks}) {
    const {surface} = this;
    this.tracks = activity.tracks.length > 1 ? activity.tracks : [];
    surface.holder.hidden = !stacks.event.hasTimes && !this.tracks.length;
    const inSight = Math.min(this.tracks.length, MOST_TRACKS_IN_SIGHT);
    surface.holder.style.height = `${Math.ceil(TRACKS_TOP + inSight * TRACK_HEIGHT) + 3}px`;
    surface.fit();
    surface.setLength(TRACKS_TOP + this.tracks.length * TRACK_HEIGHT + 2);
    this.draw();
  }

  /** In slots: wide enough to see, and to hold a few ticks of the clock. */
  binLength() {
    const {
      catalog: {
        description: {slotLength, slots},
      },
      stacks: {event},
    } = this.page.scene;
    const isClock = event.unit === 'ns' && !event.hasWaits;
    const period = isClock ? event.totals.weight / event.totals.samples : USUAL_PERIOD;
    const wanted = Math.max(BIN_WIDTH / this.slotWidth, (TICKS_PER_BIN * period) / slotLength);
    return clamp(Math.ceil(wanted), 1, Math.ceil(slots / FEWEST_BINS));
  }

  /**
   * @param {Track} track
   * @returns {Bars}
   */
  barsOf(track) {
    const {activity, search} = this.page.scene;
    const length = this.binLength();
    /** @type {Map<Track, Bars>} */
    const known = this.bars.get([activity, search, length], () => new Map());
    if (!known.has(track)) {
      const index = Math.max(0, this.tracks.indexOf(track));
      const first = index - (index % TRACKS_AT_A_TIME);
      const batch = this.tracks.slice(first, first + TRACKS_AT_A_TIME);
      activity.bins(batch, length, search).forEach((bins, i) => {
        known.set(batch[i] ?? activity.all, {bins, peak: peakOf(bins)});
      });
    }
    return /** @type {Bars} */ (known.get(track));
  }

  draw() {
    const {surface} = this;
    if (!surface.width) return;
    const {activity, stacks} = this.page.scene;
    const context = surface.clear();
    const colour = readColours();
    const {scrollTop} = surface.holder;
    const first = Math.floor(scrollTop / TRACK_HEIGHT);
    this.tracks.slice(first, first + MOST_TRACKS_IN_SIGHT + 2).forEach((track, i) => {
      const y = surface.snap(TRACKS_TOP + (first + i) * TRACK_HEIGHT - scrollTop);
      this.drawTrack(context, colour, track, y, TRACK_HEIGHT);
    });
    context.clearRect(0, 0, surface.width, TRACKS_TOP);
    this.drawTrack(context, colour, activity.all, AXIS_HEIGHT, OVERVIEW_HEIGHT);
    if (stacks.event.hasTimes) this.drawAxis(context, colour);
    this.drawRange(context, colour);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   * @param {Track} track
   * @param {number} y
   * @param {number} height
   */
  drawTrack(context, colour, track, y, height) {
    const {view, stacks} = this.page.scene;
    const isPicked = view.threads.includes(track.lane);
    const isLeftOut = view.threads.length > 0 && track.lane >= 0 && !isPicked;
    context.fillStyle = colour('chosen');
    if (isPicked) context.fillRect(0, y, this.left, height);
    context.strokeStyle = colour('accent');
    if (track === this.tracks[this.cursor])
      context.strokeRect(2.5, y + 0.5, this.left - 5, height - 1);
    context.fillStyle = colour('raised');
    context.fillRect(this.left, y + 1, this.surface.width, height - 2);
    context.fillStyle = colour(isLeftOut ? 'muted' : 'ink');
    this.labels.draw(context, this.nameOf(track), 12, y + height / 2, this.left - 86);
    context.fillStyle = colour('muted');
    context.textAlign = 'right';
    const weight = this.page.scene.activity.all.running ? track.running : track.waiting;
    context.fillText(weightText(weight, stacks.event), this.left - 8, y + height / 2, 62);
    context.textAlign = 'left';
    context.globalAlpha = isLeftOut ? FADED : 1;
    if (stacks.event.hasTimes) this.drawBars(context, colour, track, y + height - 1, height - 2);
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   * @param {Track} track
   * @param {number} bottom
   * @param {number} height
   */
  drawBars(context, colour, track, bottom, height) {
    const {surface, left} = this;
    const {
      catalog: {description},
      stacks,
      search,
    } = this.page.scene;
    const {bins, peak} = this.barsOf(track);
    const length = this.binLength();
    const binWidth = length * this.slotWidth;
    const isOneCpu =
      stacks.event.unit === 'ns' && !description.old && (track.lane >= 0 || !this.tracks.length);
    const scalePeak = track.lane < 0 ? peak : this.barsOf(this.tracks[0]).peak;
    const full = isOneCpu ? length * description.slotLength : scalePeak;
    const colours = LAYERS.map((layer) => {
      if (layer === 'match' || layer === 'matched wait') return colour('accent');
      if (search.isActive) return colour('rule');
      return colour(description.old ? 'truncated' : layer);
    });
    for (let bin = 0; bin * LAYERS.length < bins.length; bin++) {
      const sum = weightOfBin(bins, bin);
      const scale = clamp((height * sum) / full, 1, height) / sum;
      const x = surface.snap(left + bin * binWidth);
      const width = surface.snap(left + (bin + 1) * binWidth) - x;
      let y = bottom;
      for (let layer = 0; layer < LAYERS.length; layer++) {
        const weight = bins[bin * LAYERS.length + layer];
        if (!weight) continue;
        const base = surface.snap(y);
        y -= weight * scale;
        context.fillStyle = colours[layer];
        context.fillRect(x, base, width, surface.snap(y) - base);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   */
  drawAxis(context, colour) {
    const {slots, slotLength} = this.page.catalog.description;
    const least = (TICK_SPACING / this.slotWidth) * slotLength;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.fillStyle = colour('muted');
    for (let time = 0; time < slots * slotLength; time += step) {
      const x = this.surface.snap(this.left + (time / slotLength) * this.slotWidth);
      const text = instantText(time, step);
      context.fillRect(x, AXIS_HEIGHT - 6, 1, 7);
      if (x + 4 + context.measureText(text).width < this.surface.width)
        context.fillText(text, x + 4, 9);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   */
  drawRange(context, colour) {
    const range = this.drag ? this.draggedRange() : this.page.view.range;
    if (!range.length) return;
    const {width, height} = this.surface;
    const [from, to] = range.map((slot) => this.surface.snap(this.left + slot * this.slotWidth));
    context.globalAlpha = 0.65;
    context.fillStyle = colour('ground');
    context.fillRect(this.left, AXIS_HEIGHT, from - this.left, height);
    context.fillRect(to, AXIS_HEIGHT, width - to, height);
    context.globalAlpha = 1;
    context.fillStyle = colour('accent');
    context.fillRect(from, AXIS_HEIGHT - 2, to - from, 2);
    context.fillRect(from, AXIS_HEIGHT, 1, height);
    context.fillRect(to - 1, AXIS_HEIGHT, 1, height);
  }

  /** @param {Track} track */
  nameOf(track) {
    const {activity, catalog} = this.page.scene;
    if (track.lane < 0 && this.tracks.length) return 'All threads';
    const lane = catalog.lanes[track.lane < 0 ? activity.tracks[0]?.lane : track.lane];
    return lane ? laneText(lane) : '';
  }

  /**
   * @param {number} y
   * @returns {Track|undefined}
   */
  trackAt(y) {
    if (y < TRACKS_TOP) return this.page.scene.activity.all;
    return this.tracks[Math.floor((y - TRACKS_TOP + this.surface.holder.scrollTop) / TRACK_HEIGHT)];
  }

  /** Empty for a mere click. */
  draggedRange() {
    if (!this.drag || Math.abs(this.drag.to - this.drag.from) < SHORTEST_DRAG) return [];
    const {slots} = this.page.catalog.description;
    const ends = [this.drag.from, this.drag.to].map((x) => (x - this.left) / this.slotWidth);
    const from = clamp(Math.floor(Math.min(...ends)), 0, slots - 1);
    return [from, clamp(Math.ceil(Math.max(...ends)), from + 1, slots)];
  }

  /** @param {PointerEvent} event */
  startDrag(event) {
    if (event.button) return;
    const {x, y} = this.surface.pointOf(event);
    if (x < this.left) {
      this.pick(this.trackAt(y), event);
    } else if (this.page.scene.stacks.canSelectTime) {
      this.drag = {from: x, to: x};
      this.surface.canvas.setPointerCapture(event.pointerId);
    }
  }

  /** @param {PointerEvent} event */
  movePointer(event) {
    const {
      catalog: {description},
      stacks,
    } = this.page.scene;
    const {x, y} = this.surface.pointOf(event);
    const track = this.trackAt(y);
    this.surface.canvas.style.cursor =
      x < this.left ? 'pointer' : stacks.canSelectTime ? 'crosshair' : '';
    hideTooltip();
    if (this.drag) {
      this.drag.to = x;
      this.draw();
      const range = this.draggedRange();
      if (range.length) showTooltip(event.clientX, event.clientY, [rangeText(range, description)]);
    } else if (track) {
      const rows = [
        [
          stacks.event.hasWaits ? 'On the CPU' : 'Total',
          weightWithUnit(track.running, stacks.event),
        ],
      ];
      if (track.waiting) rows.push(['Waiting', weightWithUnit(track.waiting, stacks.event)]);
      const hint =
        x < this.left
          ? 'Click to pick; Ctrl-click to add'
          : stacks.canSelectTime
            ? 'Drag to select a range'
            : '';
      showTooltip(event.clientX, event.clientY, [
        element('b', {}, this.nameOf(track)),
        tooltipTable(rows),
        element('div', {className: 'muted'}, hint),
      ]);
    }
  }

  endDrag() {
    if (!this.drag) return;
    const range = this.draggedRange();
    this.drag = null;
    this.page.change({range});
  }

  /**
   * @param {Track|undefined} track
   * @param {MouseEvent|KeyboardEvent} event
   */
  pick(track, {ctrlKey, metaKey, shiftKey}) {
    if (!track) return;
    const {threads} = this.page.view;
    const others = threads.filter((lane) => lane !== track.lane);
    const wasPicked = others.length < threads.length;
    if (track.lane < 0) {
      this.page.change({threads: []});
    } else if (ctrlKey || metaKey || shiftKey) {
      this.page.change({threads: wasPicked ? others : [...others, track.lane]});
    } else {
      this.page.change({threads: wasPicked && !others.length ? [] : [track.lane]});
    }
  }

  /**
   * @param {-1|1} direction
   * @param {boolean} isEndAlone
   */
  moveRange(direction, isEndAlone) {
    const {slots} = this.page.catalog.description;
    const step = Math.ceil(slots / KEY_STEPS);
    const hasRange = this.page.view.range.length > 0;
    const [from, to] = hasRange ? this.page.view.range : [0, step];
    const shift = hasRange ? direction * step : 0;
    const start = isEndAlone ? from : clamp(from + shift, 0, slots - (to - from));
    const end = isEndAlone ? clamp(to + shift, from + 1, slots) : start + to - from;
    this.page.change({range: [start, end]}, 'range');
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something here.
   */
  press(event) {
    const {key} = event;
    const cursor = indexAfterKey(key, {
      at: this.cursor,
      count: this.tracks.length,
      inSight: MOST_TRACKS_IN_SIGHT,
    });
    if (cursor !== undefined) {
      this.cursor = cursor;
      this.surface.reveal(
        this.cursor * TRACK_HEIGHT,
        TRACKS_TOP + (this.cursor + 1) * TRACK_HEIGHT,
      );
      this.draw();
    } else if (key === 'ArrowLeft' || key === 'ArrowRight') {
      if (this.page.scene.stacks.canSelectTime)
        this.moveRange(key === 'ArrowLeft' ? -1 : 1, event.shiftKey);
    } else if (key === 'Enter' || key === ' ') {
      this.pick(this.tracks[this.cursor], event);
    } else {
      return false;
    }
    return true;
  }
}
