// Runs in the tab. It scrolls, remembers the rows that the page removes again, and writes the page out as HTML.
() => {
    const {Map, Set, Node, Promise, setTimeout} = window;
    const NEAR = 50;  // pixels
    const HEADINGS = "h1, h2, h3, h4, h5, h6", ENTRIES = "dd, dt, li";
    const BLOCKS = `address, article, aside, blockquote, center, details, dialog, div, dl, fieldset, figcaption, figure, footer,
        form, header, hgroup, hr, main, menu, nav, ol, p, pre, search, section, summary, table, ul, ${HEADINGS}, ${ENTRIES}`;
    const TABLE_PARTS = "table, caption, colgroup, col, thead, tbody, tfoot, tr, td, th";
    const TABLE = {__proto__: null, table: ["caption", "colgroup", "thead", "tbody", "tfoot", "tr"], colgroup: ["col"],
        thead: ["tr"], tbody: ["tr"], tfoot: ["tr"], tr: ["td", "th"]};  // the children that each may have
    const records = [], recordOf = new Map();
    let rowSelectors, presses = 0, keysAtPress = [], targets = new Map();

    const clock = performance.now.bind(performance);
    let busyUntil = -Infinity;
    const noteBusy = tasks => tasks.forEach(task => { busyUntil = task.startTime + task.duration; });
    const longTasks = new PerformanceObserver(list => noteBusy(list.getEntries()));
    longTasks.observe({type: "longtask"});

    const pause = milliseconds => new Promise(done => setTimeout(done, milliseconds));
    const frame = () => Promise.race([new Promise(requestAnimationFrame), pause(100)]);
    const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
    const everything = (root = document) =>
        [...root.querySelectorAll("*")].flatMap(one => one.shadowRoot ? [one, ...everything(one.shadowRoot)] : one);

    function matches({css, xpath}) {
        try {
            const shadows = everything().map(one => one.shadowRoot).filter(Boolean);
            return [document, ...shadows].flatMap(root => [...root.querySelectorAll(css ?? "")]);
        } catch {}  // XPath, or CSS that only Scrapy knows
        try {
            const found = document.evaluate(xpath, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
            return Array.from({length: found.snapshotLength}, (_, at) => found.snapshotItem(at)).filter(one => one.tagName);
        } catch {
            return [];
        }
    }

    const rows = () => rowSelectors.map(matches).find(found => found.length) ?? [];
    const scrolls = box => box.scrollHeight > box.clientHeight + NEAR
        && (box === document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY));

    const linksOf = row => [row, ...row.querySelectorAll("[href]")].map(one => one.getAttribute("href") ?? "").join("");

    // The row's text and links, which stay as they are while its pictures load.
    function keyOf(row) {
        const key = (row.textContent + (row.shadowRoot?.textContent ?? "") + linksOf(row)).trim();
        return key || (row.matches("img") ? row : row.querySelector("img"))?.src || "";
    }

    function placeOf(row) {
        let box = parentOf(row);
        while (box && !scrolls(box)) box = parentOf(box);
        const isPage = !box || box === document.scrollingElement;
        const view = isPage ? {top: 0, bottom: innerHeight} : box.getBoundingClientRect();
        const {top, bottom, left} = row.getBoundingClientRect();
        const offset = Math.round(top - view.top + (isPage ? scrollY : box.scrollTop));
        return {id: `${offset} ${Math.round(left)}`, isAbove: bottom < view.top, isBelow: top > view.bottom};
    }

    // Rows out of sight may be placeholders, so `isWanted` picks by their place. Known rows are always brought up to date.
    function remember(isWanted) {
        const shape = shapeOf(false), live = rows(), keys = new Set(live.map(keyOf));
        const hasGrown = live.length > keysAtPress.length
            && keysAtPress.filter(key => keys.has(key)).length > keysAtPress.length / 2;
        const lastAt = new Map(records.map(record => [record.place, record])), linkCounts = new Map();
        for (const links of live.map(linksOf)) linkCounts.set(links, (linkCounts.get(links) ?? 0) + 1);
        for (const row of live) {
            const key = keyOf(row), place = placeOf(row), links = linksOf(row);
            if (!key) continue;
            // Other text in the same place is the same row, changed, unless a press has replaced the whole list.
            // Links of its own tell a row even then, and in a new element.
            const former = lastAt.get(place.id);
            const hasItsLinks = links && former?.links === links && linkCounts.get(links) === 1 && live.length > keysAtPress.length;
            const known = hasItsLinks ? former : recordOf.get(row);
            const isSame = known && (hasItsLinks || known.key === key
                || (known.place === place.id && (known.presses === presses || hasGrown)));
            if (!isSame && !isWanted(place)) continue;
            const record = isSame ? known : {};
            if (!isSame) records.push(record);
            Object.assign(record, {key, links, presses, place: place.id, parent: parentOf(row), html: write(row, shape)});
            recordOf.set(row, record);
        }
    }

    // The elements that a parser would take apart, since a script has nested them as markup cannot: a p around a div.
    function misplaced(elements) {
        const found = new Set();
        for (const one of elements) {
            const name = one.localName, parent = parentOf(one);
            const breaksTable = TABLE[parent?.localName] ? !TABLE[parent.localName].includes(name) && !one.matches("script, style, template")
                : name !== "table" && one.matches(TABLE_PARTS);
            const table = breaksTable && (parent?.closest("table") ?? one);
            if (table && !found.has(table)) for (const part of [table, ...everything(table)]) if (part.matches(TABLE_PARTS)) found.add(part);
            const closes = [one.matches(BLOCKS) && "p", one.matches("a, button, form") && name, one.matches(HEADINGS) && HEADINGS,
                one.matches(ENTRIES) && !parent?.matches("dl, menu, ol, ul") && ENTRIES].filter(Boolean).join();
            for (let outer = closes && parent; outer; outer = parentOf(outer)) if (outer.matches(closes)) found.add(outer);
        }
        return found;
    }

    // What `write` needs: the elements that their own outerHTML does not describe, and the rows to put back in each.
    function shapeOf(withLostRows) {
        const special = new Set(), lost = new Map();
        const mark = node => {
            for (; node && !special.has(node); node = node.parentElement ?? node.parentNode?.host) special.add(node);
        };
        const elements = everything(), renamed = misplaced(elements);
        for (const one of elements) {
            if (one.shadowRoot || renamed.has(one) || (one.localName === "slot" && one.getRootNode().host)) mark(one);
        }
        const live = withLostRows && records.length ? rows() : [], written = new Set(live.map(keyOf));
        const firstRows = new Map(live.map(row => [parentOf(row), row]).reverse());
        for (const {key, parent, html} of withLostRows ? records : []) {
            if (written.has(key)) continue;
            written.add(key);
            const home = parent?.isConnected ? parent : live.length ? parentOf(live[0]) : document.body;
            if (!lost.has(home)) lost.set(home, {before: firstRows.get(home), html: ""});
            lost.get(home).html += html;
            mark(home);
        }
        return {special, lost, renamed};
    }

    const escaped = text => text.replace(/[&<"]/g, mark => `&#${mark.charCodeAt(0)};`);

    // As it is drawn: a shadow root's content stands inside its host, and the host's own children in their slots.
    function write(node, shape) {
        if (node.nodeType === Node.TEXT_NODE) return escaped(node.data);
        if (node.nodeType === Node.COMMENT_NODE) return `<!--${node.data}-->`;
        if (!shape.special.has(node)) return node.outerHTML ?? "";
        const own = [...node.childNodes], assigned = node.assignedNodes?.() ?? [];
        const children = node.shadowRoot ? [...node.shadowRoot.childNodes, ...own.filter(one => !one.assignedSlot)]
            : assigned.length ? assigned : own;
        const parts = children.map(child => write(child, shape)), lost = shape.lost.get(node);
        if (lost) parts.splice(children.includes(lost.before) ? children.indexOf(lost.before) : parts.length, 0, lost.html);
        if (node.localName === "slot") return parts.join("");
        const attributes = [...node.attributes].map(({name, value}) => ` ${name}="${escaped(value)}"`).join("");
        const name = (shape.renamed.has(node) ? "drawn--" : "") + node.localName;  // documents/tree.py names it back
        return `<${name}${attributes}>${parts.join("")}</${name}>`;
    }

    // Until rows are drawn beyond the screen's edge, or they have changed and come to rest.
    async function untilDrawn(edge) {
        const keys = () => rows().map(keyOf).join();
        const before = keys(), deadline = performance.now() + 500;
        await frame();
        await frame();
        for (let last = before; performance.now() < deadline; await pause(40)) {
            const now = keys();
            if ((now !== before && now === last) || rows().findLast(row => keyOf(row) && placeOf(row)[edge])) return;
            last = now;
        }
    }

    const methods = {
        html() {
            if (records.length) remember(() => false);
            const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
            const html = document.documentElement ? write(document.documentElement, shapeOf(true)) : "";
            return doctype + (html.includes("<drawn--") ? html.replace(/^<html/, "<html drawn--") : html);
        },
        // How much has been seen so far. It grows only with rows, or else text, that are new.
        seen() {
            const live = rows();
            if (!live.length && !records.length) return document.body?.textContent.length ?? 0;
            const keys = live.map(keyOf).filter(Boolean), repeats = keys.length - new Set(keys).size;
            return new Set([...records.map(record => record.key), ...keys]).size + (presses ? 0 : repeats);
        },
        // Since its scripts last ran for long. Null while it loads.
        idleSeconds() {
            noteBusy(longTasks.takeRecords());
            return document.readyState === "complete" ? (clock() - busyUntil) / 1000 : null;
        },
        isBlank() {
            const hasText = node => [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim());
            const shows = one => one.matches("a, img") || hasText(one) || (one.shadowRoot && hasText(one.shadowRoot));
            return !everything().some(one => !one.closest("head, script, style, noscript") && shows(one));
        },
        beforePress() {
            remember(() => true);
            keysAtPress = rows().map(keyOf);
            presses++;
        },
        // A pass goes as far as the page is long now, so that an endless one ends.
        async beginPass(fromTop) {
            targets = new Map(everything().filter(scrolls).map(box => [box, box.scrollHeight]));
            const moved = fromTop ? [...targets.keys()].filter(box => box.scrollTop) : [];
            for (const box of moved) box.scrollTo({top: 0, behavior: "instant"});
            if (moved.length) await untilDrawn("isAbove");
        },
        // Less than a screen further. False at the end of the pass.
        async scrollOn() {
            remember(place => !place.isAbove && !place.isBelow);
            for (const [box, target] of targets) {
                const from = box.scrollTop, screen = Math.min(box.clientHeight, innerHeight);
                if (from + screen < target) box.scrollTo({top: from + Math.max(screen * 0.8, NEAR), behavior: "instant"});
                if (box.scrollTop <= from) targets.delete(box);
            }
            if (targets.size) await untilDrawn("isBelow");
            return targets.size > 0;
        },
    };
    return selectors => {
        rowSelectors = selectors;
        return methods;
    };
}
