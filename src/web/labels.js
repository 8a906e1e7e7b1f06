// Fits names into boxes.
'use strict';

const LONGEST_LABEL = 400;

/**
 * A name, and then without the arguments of its templates, its namespaces and its class.
 * @param {string} name
 */
function shorterNames(name) {
  if (!name.includes('::') || name.includes('operator')) return [name];
  let depth = 0;
  let plain = '';
  for (const letter of name) {
    if (letter === '<') depth++;
    else if (letter === '>' && depth) depth--;
    else if (!depth) plain += letter;
  }
  if (depth || name.startsWith('<')) return [name];
  const withClass = plain.replace(/^(?:\w+::|\(anonymous namespace\)::)+(?=\w+::)/, '');
  return [name, plain, withClass, withClass.replace(/^(?:\w+::|\(anonymous namespace\)::)+/, '')];
}

class Labels {
  /** @type {Map<string, {text: string, width: number}[]>} */
  forms = new Map();

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} name
   * @param {number} x
   * @param {number} y
   * @param {number} room
   */
  draw(context, name, x, y, room) {
    const forms =
      this.forms.get(name) ??
      shorterNames(name).map((whole) => {
        const text = whole.length > LONGEST_LABEL ? `${whole.slice(0, LONGEST_LABEL)}…` : whole;
        return {text, width: context.measureText(text).width};
      });
    this.forms.set(name, forms);
    const {text, width} = forms.find((form) => form.width <= room) ?? forms[forms.length - 1];
    const letters = Math.floor((text.length * (room - 9)) / width);
    if (width <= room) context.fillText(text, x, y);
    else if (letters > 1) context.fillText(`${text.slice(0, letters)}…`, x, y, room);
  }
}
