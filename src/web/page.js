// Holds the view, works out what follows from it, and has each part show that.
'use strict';

/**
 * @typedef {object} Scene
 * @property {View} view
 * @property {Catalog} catalog
 * @property {Stacks} stacks
 * @property {Activity} activity
 * @property {Scope} scope
 * @property {(Tally|undefined)[]} tallies By function.
 * @property {Search} search
 * @property {BoxTree} tree
 * @property {Box} zoomed
 */

class Page {
  memos = {
    stacks: new Memo(),
    activity: new Memo(),
    scope: new Memo(),
    tallies: new Memo(),
    search: new Memo(),
    tree: new Memo(),
  };
  /** Of the last step. */
  gesture = '';
  prefersDark = matchMedia('(prefers-color-scheme: dark)');

  /** @param {Profile} profile */
  constructor({description, events}) {
    this.events = events;
    this.catalog = new Catalog(description);
    this.scene = this.sceneOf(viewOf(location.hash, this.catalog));
    this.toolbar = new Toolbar(this);
    this.timeline = new Timeline(this);
    this.graph = new Graph(this);
    this.table = new FunctionTable(this);
    this.details = new Details(this);
    showHeader(this.catalog);
    makePanelResizable();
    listenToRows(this);
    listenToKeys(this);
    addEventListener('popstate', ({state}) => this.followHistory(state === 'step'));
    this.prefersDark.onchange = () => this.show(this.view);
    this.show(this.view);
    this.keepView('replaceState');
  }

  get view() {
    return this.scene.view;
  }

  get theme() {
    return this.view.theme || (this.prefersDark.matches ? 'dark' : 'light');
  }

  /**
   * @param {View} view
   * @returns {Scene}
   */
  sceneOf(view) {
    const {memos, catalog} = this;
    const stacks = memos.stacks.get(
      [view.event],
      () => new Stacks(catalog, this.events[view.event]),
    );
    const scope = memos.scope.get(
      [stacks, view.range.join(), view.threads.join()],
      () => new Scope(stacks, view.range, view.threads),
    );
    const tree = memos.tree.get(
      [scope, view.inverted, view.byThread, view.merged],
      () => new BoxTree(scope, view),
    );
    return {
      view,
      catalog,
      stacks,
      scope,
      tree,
      activity: memos.activity.get([stacks], () => new Activity(stacks)),
      tallies: memos.tallies.get([scope], () => sumFunctions(scope)),
      search: memos.search.get([stacks, view.search], () => new Search(stacks, view.search)),
      zoomed: tree.find(view.zoom),
    };
  }

  /** @param {View} view */
  show(view) {
    const scene = (this.scene = this.sceneOf(view));
    document.documentElement.dataset.theme = this.theme;
    byId('panel').hidden = byId('splitter').hidden = !view.table;
    hideTooltip();
    showFacts(scene);
    this.toolbar.show(scene);
    this.timeline.show(scene);
    if (view.table) {
      // The table has the room that the details leave.
      this.details.show(scene);
      this.table.show(scene);
    }
    this.graph.show(scene);
  }

  /**
   * Takes a step, which Back undoes.
   * @param {Partial<View>} changes
   * @param {string} gesture Changes in a row that name the same one are one step.
   */
  change(changes, gesture = '') {
    const before = fragmentOf(this.view, this.catalog);
    this.show({...this.view, ...changes});
    if (fragmentOf(this.view, this.catalog) === before) return;
    this.keepView(gesture && gesture === this.gesture ? 'replaceState' : 'pushState');
    this.gesture = gesture;
  }

  /**
   * Takes no step, and Back leaves it alone.
   * @param {Partial<Preferences>} changes
   */
  prefer(changes) {
    this.show({...this.view, ...changes});
    this.keepView('replaceState');
  }

  /** @param {'pushState'|'replaceState'} how */
  keepView(how) {
    try {
      history[how]('step', '', fragmentOf(this.view, this.catalog));
    } catch {
      // A sandboxed frame has no history to keep the view in.
    }
  }

  /** @param {boolean} isStep Of the page's own, and not a fragment that was typed or linked to. */
  followHistory(isStep) {
    this.gesture = '';
    this.show({...viewOf(location.hash, this.catalog), ...(isStep && preferencesOf(this.view))});
    this.keepView('replaceState');
  }

  /** @param {number} event */
  showEvent(event) {
    this.change({event, range: this.events[event].hasTimes ? this.view.range : []});
  }

  toggleMerging() {
    const {selected, merged} = this.view;
    if (selected >= 0 || merged >= 0)
      this.change({merged: merged === selected ? -1 : selected, zoom: []});
  }
}

/** @param {string} text */
function showFailure(text) {
  Object.assign(byId('failure'), {hidden: false, textContent: text});
  document.body.replaceChildren(byId('failure'));
}

/** The page once it is drawn, or null if it cannot be. */
const pageShown = decodeProfile(byId('profile').textContent ?? '')
  .then((profile) => {
    if (profile.events.length) return new Page(profile);
    showFailure('No event has samples on both sides. Record both with the same -e.');
    return null;
  })
  .catch((error) => {
    showFailure(
      `The profile in this page cannot be read (${error}). ` +
        'The file may be damaged, or the browser older than 2023.',
    );
    return null;
  });
