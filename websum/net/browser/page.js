// Runs in each rendered page before its own scripts. settling.py calls what it returns.
self[Symbol.for('websum')] = (() => {
    const SHORTEST = 50, STEP = 1000, HORIZON = 8000;  // Milliseconds. Later timers end sessions rather than load text.
    const MOST_SCREENS = 12;  // In one call.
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

    // Runs the next second's timers now. Whether there were any.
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

    const nextFrame = () => new Promise(done => {
        requestAnimationFrame(() => setTimeout(done));
        setTimeout(done, 200);
    });
    const hasRoom = box => box.scrollTop + box.clientHeight < box.scrollHeight - 2;
    const isPane = box => box.clientHeight > 200 && hasRoom(box) && /auto|scroll/.test(getComputedStyle(box).overflowY);
    let scrolledAt = -1;

    // Moves down a screen at a time, so that everything comes into view. Whether anything may have been set off.
    const scroll = async () => {
        const root = document.scrollingElement ?? document.documentElement;
        const boxes = [root, ...[...document.querySelectorAll('body, body *')].filter(isPane).slice(0, 5)];
        let screens = 0;
        for (; screens < MOST_SCREENS && boxes.some(hasRoom); screens++) {
            const before = boxes.map(box => box.scrollTop);
            for (const box of boxes) box.scrollBy({top: box.clientHeight, behavior: 'instant'});
            if (boxes.every((box, index) => box.scrollTop === before[index])) break;
            await nextFrame();
        }
        if (screens || scrolledAt === size()) return screens > 0;
        // A page that fits the window cannot be scrolled, but may be waiting to hear that it was.
        scrolledAt = size();
        document.dispatchEvent(new Event('scroll', {bubbles: true}));
        await nextFrame();
        return true;
    };

    const size = () => document.readyState === 'loading' ? -1 : (document.body?.innerText.length ?? 0);

    // Web components keep their text in shadow trees, which outerHTML leaves out. This writes the tree as it is shown.
    const snapshot = limit => {
        const inert = document.implementation.createHTMLDocument();
        const copy = node => {
            const twin = inert.importNode(node, false);
            const slotted = node.localName === 'slot' ? node.assignedNodes() : [];
            for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) {
                if (!['style', 'noscript'].includes(child.localName)) twin.appendChild(copy(child));
            }
            return twin;
        };
        const html = '<!DOCTYPE html>' + copy(document.documentElement).outerHTML;
        const headline = `${document.title} ${document.querySelector('h1, h2')?.textContent ?? ''}`.slice(0, 500);
        return html.length > limit ? null : [html, headline];
    };

    return {hurry, scroll, size, snapshot};
})();
