// The flame graph: lays out the boxes, draws them, and follows the mouse and the arrow keys.
'use strict';

const ROW_HEIGHT = 17;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 24;
const ROWS_ABOVE_ZOOM = 2;
const FADED = 0.3;
/** Of the width: a row with a box this wide says little. */
const TRUNK_SHARE = 0.67;

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {number} x
 * @property {number} width
 * @property {Box[]} [crowd] Its siblings from `box` on, each too narrow to draw.
 */

class Graph {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Placed[][]} By depth, from the left. */
    this.rows = [];
    /** @type {Box|null} Under the mouse, or where the keys have led. */
    this.pointed = null;
    /** @type {Box|null} */
    this.zoomed = null;
    this.selected = -1;
    this.labels = new Labels();
    const holder = byId('graph');
    this.surface = new Surface(
      holder,
      () => this.show(page.scene),
      () => this.draw(),
    );
    const {canvas} = this.surface;
    canvas.onmousemove = (event) => this.point(this.boxAt(event), event.clientX, event.clientY);
    canvas.onmouseleave = holder.onblur = holder.onwheel = () => this.point(null, 0, 0);
    // After a zoom, the second click of a double one would land on some other box.
    canvas.onclick = (event) => event.detail < 2 && this.choose(this.boxAt(event));
    holder.onfocus = () => holder.matches(':focus-visible') && this.moveTo(this.firstInSight());
    byId('above').onclick = () => holder.scrollTo(0, 0);
  }

  /** @param {Scene} scene */
  show({tree, zoomed, view: {selected}}) {
    const {surface} = this;
    const hasMoved = zoomed !== this.zoomed;
    const keepsZoomInSight = surface.isStale && this.isInSight(zoomed.depth);
    if (hasMoved || surface.isStale) {
      surface.fit();
      this.zoomed = zoomed;
      this.pointed = null;
      this.layOut(tree, zoomed);
      surface.setLength(this.rows.length * ROW_HEIGHT);
    }
    if (hasMoved) surface.holder.scrollTop = this.firstRowToShow(zoomed) * ROW_HEIGHT;
    else if (selected !== this.selected) this.revealFunction(selected);
    else if (keepsZoomInSight) this.reveal(zoomed.depth);
    this.selected = selected;
    this.draw();
  }

  /** @param {number} depth */
  isInSight(depth) {
    const top = depth * ROW_HEIGHT - this.surface.holder.scrollTop;
    return top >= 0 && top + ROW_HEIGHT <= this.surface.height;
  }

  /** @param {number} depth */
  reveal(depth) {
    this.surface.reveal(depth * ROW_HEIGHT, (depth + 1) * ROW_HEIGHT);
  }

  /** @param {number} frame */
  revealFunction(frame) {
    const depths = this.rows.flatMap((row, depth) =>
      row.some(({box, crowd}) => box.frame === frame && !crowd) ? [depth] : [],
    );
    if (depths.length && !depths.some((depth) => this.isInSight(depth))) this.reveal(depths[0]);
  }

  /**
   * Unzoomed, it skips a trunk that would fill the window, such as a runtime's start-up.
   * @param {Box} zoomed
   */
  firstRowToShow(zoomed) {
    if (zoomed.parent) return zoomed.depth - ROWS_ABOVE_ZOOM;
    const {width, height} = this.surface;
    const trunk = this.rows.filter(
      ([first]) => !first.crowd && first.width > TRUNK_SHARE * width,
    ).length;
    const inSight = height / ROW_HEIGHT;
    return trunk > 0.75 * inSight ? Math.floor(trunk - inSight / 4) : 0;
  }

  /**
   * @param {BoxTree} tree
   * @param {Box} zoomed
   */
  layOut(tree, zoomed) {
    const {width} = this.surface;
    const scale = width / zoomed.weight;
    this.rows = zoomed.weight ? zoomed.path().map((box) => [{box, x: 0, width}]) : [];
    for (let row = this.rows.at(-1); row?.length;) {
      /** @type {Placed[]} */
      const next = [];
      for (const parent of row) {
        const children = parent.crowd ? [] : tree.childrenOf(parent.box);
        let {x} = parent;
        for (const [i, box] of children.entries()) {
          if (box.weight * scale < NARROWEST_BOX) {
            const crowd = children.slice(i);
            next.push({
              box,
              x,
              width: crowd.reduce((sum, {weight}) => sum + weight, 0) * scale,
              crowd,
            });
            break;
          }
          next.push({box, x, width: box.weight * scale});
          x += box.weight * scale;
        }
      }
      if (next.length) this.rows.push(next);
      row = next;
    }
  }

  /**
   * @param {Box} box
   * @returns {Paint}
   */
  paintOf(box) {
    const {catalog, tree} = this.page.scene;
    return tree.scope.old
      ? paintOfChange(box)
      : paintOfKind(catalog.frames[box.frame], tree.isInlined(box));
  }

  draw() {
    const {surface} = this;
    const context = surface.clear();
    const colour = readColours();
    const {scrollTop} = surface.holder;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.rows.slice(first, first + surface.height / ROW_HEIGHT + 2)) {
      const y = surface.snap(row[0].box.depth * ROW_HEIGHT - scrollTop);
      for (const placed of row) this.drawBox(context, colour, placed, y);
    }
    byId('above').textContent =
      first && this.rows.length ? `↑ ${countText(first, 'row')} above` : '';
    if (!this.rows.length) {
      context.fillStyle = colour('muted');
      context.textAlign = 'center';
      context.fillText('No samples here. Esc widens the selection.', surface.width / 2, 40);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   * @param {Placed} placed
   * @param {number} y
   */
  drawBox(context, colour, {box, x, width, crowd}, y) {
    const {surface} = this;
    const {catalog, search, tree, view, zoomed} = this.page.scene;
    const left = surface.snap(x);
    const span = surface.snap(x + width) - left;
    const height = ROW_HEIGHT - 1;
    if (crowd) {
      const hasMatch = search.isActive && crowd.some((member) => tree.leadsToMatch(member, search));
      context.globalAlpha = hasMatch ? 1 : FADED;
      context.fillStyle = colour(hasMatch ? 'accent' : 'truncated');
      context.fillRect(left, y, hasMatch ? Math.max(span, 1) : span, hasMatch ? 4 : height);
      return;
    }
    const isFaded = search.isActive ? !search.matches[box.frame] : box.depth < zoomed.depth;
    const inner = span > 2 ? span - 1 / Math.ceil(surface.ratio) : span;
    const paint = this.paintOf(box);
    context.globalAlpha = isFaded ? FADED : shadeOf(paint, box.frame);
    context.fillStyle = colour(paint);
    context.fillRect(left, y, inner, height);
    context.globalAlpha = 1;
    if (box === this.pointed || (box.frame === view.selected && inner > 2)) {
      context.lineWidth = box === this.pointed ? 2 : 1;
      context.strokeStyle = colour('ink');
      const inset = context.lineWidth / 2;
      context.strokeRect(left + inset, y + inset, inner - 2 * inset, height - 2 * inset);
    }
    if (inner >= NARROWEST_LABEL) {
      context.fillStyle = colour(isFaded ? 'ink' : 'label');
      context.globalAlpha = isFaded ? 0.7 : 1;
      const frame = catalog.frames[box.frame];
      if (isMark(frame)) context.font = `italic ${CANVAS_FONT}`;
      this.labels.draw(context, frame.label, left + 4, y + ROW_HEIGHT / 2, inner - 6);
      if (isMark(frame)) context.font = CANVAS_FONT;
    }
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    const {x, y} = this.surface.pointOf(event);
    const row = this.rows[Math.floor((y + this.surface.holder.scrollTop) / ROW_HEIGHT)] ?? [];
    const placed = row.find((placed) => x >= placed.x && x < placed.x + placed.width);
    if (!placed?.crowd) return placed?.box ?? null;
    let weight = ((x - placed.x) / this.surface.width) * this.page.scene.zoomed.weight;
    return placed.crowd.find((box) => (weight -= box.weight) < 0) ?? null;
  }

  /**
   * @param {Box|null} box
   * @param {number} x Of the tooltip, in the window.
   * @param {number} y
   */
  point(box, x, y) {
    if (box) showTooltip(x, y, describeBox(this.page.scene, box));
    else hideTooltip();
    this.surface.canvas.style.cursor = box ? 'pointer' : '';
    if (box === this.pointed) return;
    this.pointed = box;
    this.draw();
  }

  /** @param {Box|null} box */
  choose(box) {
    if (!box) return;
    const isFunction = box.frame < this.page.catalog.functionCount;
    this.page.change({zoom: box.address(), selected: isFunction ? box.frame : -1});
  }

  /**
   * With each member of a crowd.
   * @param {number} depth
   * @returns {{box: Box, x: number}[]}
   */
  boxesAt(depth) {
    return (this.rows[depth] ?? []).flatMap(({box, x, crowd}) =>
      (crowd ?? [box]).map((member) => ({box: member, x})),
    );
  }

  /** Where the keys start. */
  firstInSight() {
    const {zoomed} = this.page.scene;
    const depth = Math.ceil(this.surface.holder.scrollTop / ROW_HEIGHT);
    return depth > zoomed.depth ? this.rows[depth]?.[0].box : zoomed;
  }

  /**
   * From the root through the box, and on through the heaviest callees that are drawn.
   * @param {Box} box
   */
  columnThrough(box) {
    const column = box.path();
    for (const row of this.rows.slice(box.depth + 1)) {
      const child = row.find((placed) => placed.box.parent === column.at(-1));
      if (!child) break;
      column.push(child.box);
    }
    return column;
  }

  /** @param {Box|undefined} box */
  moveTo(box) {
    const placed = box && this.boxesAt(box.depth).find((placed) => placed.box === box);
    if (!placed) return;
    const {surface} = this;
    this.reveal(box.depth);
    const {left, top} = surface.canvas.getBoundingClientRect();
    const y = top + (box.depth + 0.5) * ROW_HEIGHT - surface.holder.scrollTop;
    this.point(box, left + placed.x, y);
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} Whether the key means something here.
   */
  press({key}) {
    const from = this.pointed ?? this.firstInSight() ?? this.page.scene.zoomed;
    const column = this.columnThrough(from);
    const inSight = this.surface.height / ROW_HEIGHT;
    const depth = indexAfterKey(key, {at: from.depth, count: column.length, inSight});
    if (key === 'Enter') {
      this.choose(from);
    } else if (depth !== undefined) {
      this.moveTo(column[depth]);
    } else if (key === 'ArrowLeft' || key === 'ArrowRight') {
      const row = this.boxesAt(from.depth).map(({box}) => box);
      this.moveTo(row[row.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)] ?? from);
    } else {
      return false;
    }
    return true;
  }
}
