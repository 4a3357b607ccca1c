// Runs in each rendered page before its own scripts. The Watcher in page.py calls the functions that it returns.
self[Symbol.for('websum')] = (() => {
    const SHORTEST = 50;  // Milliseconds. A shorter timer is not worth hurrying.
    const STEP = 1000;  // Milliseconds that are skipped at a time.
    const HORIZON = 8000;  // Milliseconds. Later timers end sessions rather than load text.
    const MOST_SCREENS = 12;  // Scrolled in one call.
    const MOST_PANES = 5;  // Scrolled beside the window.
    const SHORTEST_PANE = 100;  // Pixels. A shorter box with a scroll bar is a control.
    const MOST_SEARCHES = 2;  // For lists that recycle their rows, on a page that keeps changing its text.
    const LONGEST_DRAWING = 400;  // Milliseconds that such a list may take to draw its rows.

    // ---- Timers. They are watched, so that they can be run early.

    const {setTimeout, setInterval, clearTimeout} = self;
    const now = performance.now.bind(performance);
    const timers = new Map();
    let skipped = 0, fetches = 0;
    const fetch = self.fetch;
    self.fetch = (...given) => (fetches++, fetch(...given));

    const watched = (start, repeats) => (work, delay, ...rest) => {
        if (typeof work !== 'function' || !(delay >= SHORTEST && delay <= HORIZON)) return start(work, delay, ...rest);
        const run = () => {
            if (repeats) timer.due = now() + skipped + Number(delay);
            else self.clearTimeout(id);
            work.apply(self, rest);
        };
        const id = start(run, delay), timer = {run, due: now() + skipped + Number(delay)};
        timers.set(id, timer);
        return id;
    };
    self.setTimeout = watched(setTimeout, false);
    self.setInterval = watched(setInterval, true);
    self.clearTimeout = self.clearInterval = id => { timers.delete(id); clearTimeout(id); };

    // Runs the next second's timers now. Returns whether there were any.
    const hurry = async () => {
        const next = [...timers].sort(([, a], [, b]) => a.due - b.due);
        if (!next.length || next[0][1].due - now() > HORIZON || skipped >= HORIZON) return false;
        skipped = Math.max(skipped + STEP, next[0][1].due - now());
        const until = now() + skipped, fetchesBefore = fetches;
        for (const [id, timer] of next) {
            if (timer.due > until || !timers.has(id)) continue;
            try { timer.run(); } catch {}  // The page's own fault, which would not have stopped the others.
        }
        // A request must be seen to have started before the timer that would give up on it is hurried too.
        await new Promise(done => setTimeout(done));
        if (fetches > fetchesBefore) await new Promise(done => setTimeout(done, 250));
        return true;
    };

    // ---- Scrolling.

    const nextFrame = () => new Promise(done => {
        requestAnimationFrame(() => setTimeout(done));
        setTimeout(done, 200);
    });
    const root = () => document.scrollingElement ?? document.documentElement;
    const hasRoom = box => box.scrollTop + box.clientHeight < box.scrollHeight - 2;
    const isPane = box => box.clientHeight >= SHORTEST_PANE && box.scrollHeight > box.clientHeight + 2
        && /auto|scroll/.test(getComputedStyle(box).overflowY);
    const scrollTo = (box, top) => box.scrollTo({top, behavior: 'instant'});
    const scrolled = new Set();  // The window and the panes that have been scrolled.
    let sizeAtLastEvent = -1;

    // Moves down a screen at a time, so that everything comes into view. Returns whether that may have set more off.
    const scroll = async () => {
        const panes = [...document.querySelectorAll('body, body *')].filter(box => hasRoom(box) && isPane(box));
        const boxes = [root(), ...panes.sort((a, b) => b.scrollHeight - a.scrollHeight).slice(0, MOST_PANES)];
        lossWatcher.observe(document, {subtree: true, childList: true, characterData: true});
        let screens = 0;
        for (; screens < MOST_SCREENS && boxes.some(hasRoom); screens++) {
            const before = boxes.map(box => box.scrollTop);
            for (const box of boxes) scrollTo(box, box.scrollTop + box.clientHeight);
            if (boxes.every((box, index) => box.scrollTop === before[index])) break;
            boxes.forEach(box => scrolled.add(box));
            await nextFrame();
        }
        if (screens || sizeAtLastEvent === size()) return screens > 0;
        // A page that fits the window cannot be scrolled, but may be waiting to hear that it was.
        sizeAtLastEvent = size();
        document.dispatchEvent(new Event('scroll', {bubbles: true}));
        await nextFrame();
        return true;
    };

    // ---- Lists that recycle their rows. They hold only the rows in view, so those are copied as they pass.

    const lists = [];  // In each, `rows` are the copies so far, from the top down.
    let hasLostText = false, searches = 0;
    const lossWatcher = new MutationObserver(changes => {
        hasLostText ||= changes.some(change => change.type === 'characterData'
            || [...change.removedNodes].some(node => node.textContent.trim()));
    });

    // A list may replace even its own element, so it is known by its place: the child to take at each level.
    const elementAt = path => path.reduce((element, index) => element?.children[index], document.body);
    const isWithin = (path, outer) => outer.every((index, level) => path[level] === index);

    // The text of each child, for every element that has several, by the element's path.
    const childTexts = (element = document.body, path = [], found = new Map()) => {
        const children = [...element.children];
        if (children.length > 1) found.set(path.join(), {path, texts: children.map(child => child.textContent)});
        children.forEach((child, index) => childTexts(child, [...path, index], found));
        return found;
    };

    // The box whose scrolling moves `element`, or null if it stays in place, as a menu that follows the reader does.
    const boxOf = element => {
        for (; element; element = element.parentElement) {
            if (scrolled.has(element) && element !== root()) return element;
            if (/fixed|sticky/.test(getComputedStyle(element).position)) return null;
        }
        return root();
    };

    // The shown children of a list that have text, each with its place in the scrolled content.
    const rowsInView = ({path, box}) => {
        const origin = (box === root() ? 0 : box.getBoundingClientRect().top) - box.scrollTop;
        return [...elementAt(path)?.children ?? []].flatMap(element => {
            const {top, bottom, left} = element.getBoundingClientRect();
            const isShown = bottom > top && bottom > origin && getComputedStyle(element).visibility === 'visible';
            if (!isShown || !element.textContent.trim()) return [];
            return [{element, top: top - origin, bottom: bottom - origin, left}];
        });
    };

    // Waits for a list that draws its rows only some time after it was scrolled.
    const drawn = async isDone => {
        const until = now() + LONGEST_DRAWING;
        do await nextFrame(); while (!isDone() && now() < until);
    };

    // Returns whether the page has such lists. Only they change their rows when the page is scrolled back up.
    const findLists = async () => {
        if (!hasLostText || !scrolled.size || lists.length || searches++ >= MOST_SEARCHES) return false;
        const below = childTexts(), places = [...scrolled].map(box => [box, box.scrollTop]);
        for (const box of scrolled) scrollTo(box, 0);
        await drawn(() => false);
        const candidates = [...childTexts()].flatMap(([key, {path, texts}]) => {
            const seenBelow = new Set(below.get(key)?.texts ?? texts);
            const box = texts.some(text => !seenBelow.has(text)) && boxOf(elementAt(path));
            const rows = box ? rowsInView({path, box}).filter(row => !seenBelow.has(row.element.textContent)) : [];
            if (new Set(rows.map(row => row.top)).size < 2) return [];
            // Without its longest child, a list outweighs both the elements around it and each of its own rows.
            const lengths = rows.map(row => row.element.textContent.length).sort((a, b) => b - a);
            return [{path, box, weight: lengths.slice(1).reduce((sum, length) => sum + length)}];
        });
        for (const {path, box} of candidates.sort((a, b) => b.weight - a.weight)) {
            const isApart = lists.every(list => !isWithin(path, list.path) && !isWithin(list.path, path));
            if (isApart) lists.push({path, box, rows: [], movesRows: false});
        }
        if (!lists.length) places.forEach(([box, top]) => scrollTo(box, top));
        hasLostText = false;
        return lists.length > 0;
    };

    // The one among `kept` that is rows[index]: it has the same text, and the same place or the same neighbour.
    const earlierCopy = (rows, index, kept) => {
        const {text, top, left} = rows[index];
        const inPlace = kept.find(row => row.text === text && Math.abs(row.top - top) <= 2 && row.left === left);
        const isUnique = at => rows.filter(row => row.text === rows[at]?.text).length === 1;
        if (inPlace || !isUnique(index)) return inPlace;
        const isSeam = at => index === 0 && at === kept.length - 1;
        const sides = [-1, 1].filter(side => isUnique(index + side));
        const sharesNeighbour = at => sides.some(side => kept[at + side]?.text === rows[index + side].text);
        return kept.findLast((row, at) => row.text === text && (sharesNeighbour(at) || isSeam(at)));
    };

    // Adds copies of the rows in view to those that are kept.
    const keepRows = list => {
        const isPinned = row => list.rows.length && getComputedStyle(row.element).position === 'sticky';
        const rows = rowsInView(list).filter(row => !isPinned(row)).sort((a, b) => a.top - b.top || a.left - b.left)
            .map(row => ({...row, text: row.element.textContent, copy: copy(row.element)}));
        const recent = list.rows.slice(-3 * rows.length);
        const earlier = rows.map((row, index) => earlierCopy(rows, index, recent));
        // A list that measures its rows moves them. In any other, a row replaces what stood there, such as "Loading".
        list.movesRows ||= rows.some((row, index) => earlier[index] && Math.abs(earlier[index].top - row.top) > 2);
        const middle = row => (row.top + row.bottom) / 2;
        const isReplaced = kept => rows.some(row => row.top <= middle(kept) && middle(kept) < row.bottom);
        if (!list.movesRows) list.rows = list.rows.filter(kept => earlier.includes(kept) || !isReplaced(kept));
        // New rows go in after the known row before them, and the first ones in front of the known row after them.
        const firstKnown = earlier.find(Boolean);
        const isAbove = kept => list.movesRows || kept.top < rows[0]?.top;
        let place = firstKnown ? list.rows.indexOf(firstKnown) : list.rows.findLastIndex(isAbove) + 1;
        rows.forEach((row, index) => {
            if (earlier[index]) place = list.rows.indexOf(earlier[index]);
            list.rows.splice(place++, earlier[index] ? 1 : 0, row);
        });
    };

    // Keeps the rows in view, and scrolls to the next ones. Returns whether there are any.
    const readLists = async () => {
        lists.forEach(keepRows);
        const moved = [...new Set(lists.map(list => list.box))].filter(box => {
            const before = box.scrollTop;
            scrollTo(box, before + box.clientHeight * 0.8);
            return box.scrollTop > before;
        });
        const isDrawn = list => {
            const viewEnd = list.box.scrollTop + list.box.clientHeight;
            return rowsInView(list).some(row => row.top < viewEnd && row.bottom > viewEnd - list.box.clientHeight / 4);
        };
        await drawn(() => lists.filter(list => moved.includes(list.box)).every(isDrawn));
        return moved.length > 0;
    };

    // ---- What the page shows.

    const size = () => document.readyState === 'loading' ? -1 : (document.body?.innerText.length ?? 0);

    // Copies a node as it is shown: with the text of shadow trees, which outerHTML leaves out, and with all `keptRows`.
    let inert;
    const copy = (node, keptRows = new Map()) => {
        inert ??= document.implementation.createHTMLDocument();
        const twin = inert.importNode(node, false);
        if (keptRows.has(node)) {
            keptRows.get(node).forEach(row => twin.appendChild(row.copy));
            return twin;
        }
        const slotted = node.localName === 'slot' ? node.assignedNodes() : [];
        for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
            // A shadow tree's styles would apply to the whole page in the copy.
            const isShadowStyle = ['style', 'link'].includes(child.localName) && child.getRootNode() !== document;
            if (!isShadowStyle && child.localName !== 'noscript') twin.appendChild(copy(child, keptRows));
        }
        return twin;
    };

    // Returns [HTML, title and first heading], or null if the HTML is longer than `limit`.
    const snapshot = limit => {
        const keptRows = new Map(lists.filter(list => list.rows.length).map(list => [elementAt(list.path), list.rows]));
        const html = '<!DOCTYPE html>' + copy(document.documentElement, keptRows).outerHTML;
        const headline = `${document.title} ${document.querySelector('h1, h2')?.textContent ?? ''}`.slice(0, 500);
        return html.length > limit ? null : [html, headline];
    };

    return {hurry, scroll, findLists, readLists, size, snapshot};
})();
