// The panel that holds the table and the details: clicks on their rows, and its height.
'use strict';

const SPLITTER_STEP = 36;

/**
 * A click selects a row's function, and a double click merges its calls. The first click changes
 * the panel, so the second is taken for the same row, whatever is under the pointer by then.
 * @param {Page} page
 */
function listenToRows(page) {
  const panel = byId('panel');
  let clicked = -1;
  /** @param {MouseEvent} event */
  const onClick = (event) => {
    if (event.detail > 1 && clicked >= 0) {
      event.stopPropagation();
      page.change({merged: clicked, zoom: []});
      return;
    }
    const row = /** @type {Element} */ (event.target).closest('tr');
    clicked = Number(row?.dataset.frame ?? -1);
    if (clicked >= 0) page.change({selected: clicked});
  };
  panel.addEventListener('click', onClick, {capture: true});
  panel.onmousedown = (event) => {
    // It would select text.
    if (event.detail > 1 && clicked >= 0) event.preventDefault();
  };
}

/** Lets the reader move the border between the graph and the panel. page.css sets its limits. */
function makePanelResizable() {
  const [splitter, panel] = [byId('splitter'), byId('panel')];
  /** @param {number} pixels */
  const resize = (pixels) => {
    panel.style.height = `${clamp((100 * pixels) / innerHeight, 0, 100)}vh`;
  };
  splitter.onpointerdown = (event) => {
    event.preventDefault();
    splitter.setPointerCapture(event.pointerId);
  };
  splitter.onpointermove = ({pointerId, clientY}) => {
    if (splitter.hasPointerCapture(pointerId)) resize(innerHeight - clientY);
  };
  splitter.onkeydown = (event) => {
    if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
    event.preventDefault();
    resize(panel.offsetHeight + (event.key === 'ArrowUp' ? SPLITTER_STEP : -SPLITTER_STEP));
  };
}
