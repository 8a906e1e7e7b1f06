// Making elements and preparing canvases. Text only ever becomes text nodes, never markup.
'use strict';

const CANVAS_FONT = '11px system-ui, sans-serif';

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node|string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A canvas that fills a scrolling element, and draws only the part in sight. */
class Surface {
  /**
   * @param {HTMLElement} holder With a canvas and an empty block.
   * @param {() => void} onResize
   * @param {() => void} onScroll
   */
  constructor(holder, onResize, onScroll) {
    this.holder = holder;
    this.canvas = /** @type {HTMLCanvasElement} */ (holder.firstElementChild);
    this.filler = /** @type {HTMLElement} */ (holder.lastElementChild);
    this.width = 0;
    this.height = 0;
    this.ratio = 0;
    const resize = () => this.isStale && onResize();
    new ResizeObserver(resize).observe(holder);
    const watchRatio = () =>
      matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener(
        'change',
        () => {
          watchRatio();
          resize();
        },
        {once: true},
      );
    watchRatio();
    holder.addEventListener('scroll', onScroll);
  }

  get isStale() {
    return (
      this.width !== this.holder.clientWidth ||
      this.height !== this.holder.clientHeight ||
      this.ratio !== devicePixelRatio
    );
  }

  fit() {
    if (!this.isStale) return;
    const {canvas, holder} = this;
    [this.width, this.height, this.ratio] = [
      holder.clientWidth,
      holder.clientHeight,
      devicePixelRatio,
    ];
    canvas.width = Math.round(this.width * this.ratio);
    canvas.height = Math.round(this.height * this.ratio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${this.height}px`;
    canvas.style.marginBottom = `${-this.height}px`;
  }

  /** @param {number} height Of all that can be scrolled to. */
  setLength(height) {
    this.filler.style.height = `${height}px`;
  }

  /** An empty canvas, in CSS pixels. */
  clear() {
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, this.width + 1, this.height + 1);
    context.font = CANVAS_FONT;
    context.textBaseline = 'middle';
    context.textAlign = 'left';
    context.globalAlpha = 1;
    return context;
  }

  /**
   * To a pixel of the device, so that edges are sharp.
   * @param {number} position
   */
  snap(position) {
    return Math.round(position * this.ratio) / this.ratio;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const {left, top} = this.canvas.getBoundingClientRect();
    return {x: event.clientX - left, y: event.clientY - top};
  }

  /**
   * Scrolls as little as brings a stretch into sight.
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    this.holder.scrollTop = clamp(this.holder.scrollTop, bottom - this.height, top);
  }
}
