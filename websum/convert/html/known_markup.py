"""All that websum knows of particular generators, libraries and sites, as one table.

To teach websum new markup, add a CSS selector to a row of `KNOWN_MARKUP`, or add a row. `Kind` says what can be done to
an element, and one element may be of several kinds. `tests/convert/html/test_samples.py` says how to add a sample.

Every row applies to every page, since sites mix tools freely, so a selector has to be specific enough for that. Most
kinds are looked for once hidden elements, form fields and those under `drop` have gone, so a selector cannot rely on
such a neighbour. To find the code that acts on a kind, search this package for its name in quotes.
"""

from __future__ import annotations

import functools
import re
from typing import Literal

Kind = Literal[
    # Which part of the page is the content.
    "content",  # It is the main content, so the classifier is not asked.
    "headline",  # It is the title of that content, and stands outside it.
    "beside_content",  # It stands within that content, and is left out unless the caller gives a selector.
    "menu",  # It stands around the content, and is left out before that is chosen.
    "drop",  # It is a control or an ornament, and is always left out.
    "permalink",  # It is a link to its own heading. Its text goes, and its id stays.
    "hidden",  # Its class hides it, by a stylesheet that websum may not have.
    "screen_reader_only",  # It is left out, and an `aria-hidden` twin beside it stays.
    # Structure that the tags do not show.
    "paragraph",  # It is a block of its own, whatever its tag.
    "one_line",  # All that it holds is one line, such as a signature that a table lines up.
    "callout",  # It is written as a quotation.
    "title",  # It is written as a bold line.
    "subheading",  # It is written as a third-level heading.
    "sections_as_list",  # It is a list whose items are whole sections, and are not indented.
    "inline_code",
    "bold",
    "raised",  # It is a superscript.
    "struck",
    "icon",  # It is written as a tick or a cross if it shows one.
    "side_note",  # It is written in brackets, where it stands.
    "footnote_mark",
    "footnote_label",  # It is a note's own number, which is written anew.
    "table_row",
    "table_header",  # It is a header cell of a grid whose cells are all siblings.
    "tab",
    "tab_panel",
    "opener",  # A click on it shows the hidden element whose id it names.
    "reply_indent",  # Its `indent` attribute says how deep in a thread the cell beside it stands.
    # The entries of a reference. A <dt> with its <dd> is one already. The first two kinds only record an entry's
    # bounds, so that an excerpt can give it whole, and change no text.
    "entry",  # It holds a whole entry, whose first <h1> to <h6> is its term.
    "term",  # It is a term, and the one element after it is its definition.
    "term_as_heading",  # It is written as a heading, one level below the last.
    "signature",  # It is a heading or a term whose links are written as plain text.
    "field_name",  # It is a <dt> such as "Parameters", which opens no entry.
    # Code.
    "code_block",  # It is code that is laid out without <pre>.
    "diagram",  # It holds a diagram's source, in the language that the selector's class names.
    "code_line",  # It is one line of a code block, whether or not a newline ends it.
    "line_number",  # It is left out if it holds only numbers.
    "code_message",  # It is a compiler's message among the lines, and is written after the block.
    "removed_code",
    "added_code",
    "fails_to_compile",
    "meant_to_fail",
    # Formulas.
    "formula_wrapper",  # It holds a formula in several forms.
    "formula_image",  # Its alt text is TeX.
    "formula_source",  # Its text is TeX between delimiters.
    "formula_preview",  # It is drawn from a script that holds the TeX.
    # What the page is.
    "outdated",  # It says that these docs are not for the current version.
    "version",  # Its text names the version that these docs are for.
    "next_chapter",
    "mount_point",  # A script draws the page in it.
    "api_viewer",  # A script draws an API's description in it.
    "bot_check",
    "captcha",
]

# Selectors are split at each comma and space, so write a comma within one, as in `:is(a,b)`, without the space.
# `known_by` holds no selectors: it lists texts in lower case that give a documentation generator away near the start of
# a page. It only names the page's generator (see `generator_of`), and the rest of its row applies with or without it.
KNOWN_MARKUP: dict[str, dict[Kind | Literal["known_by"], str]] = {
    "html and aria": {
        "menu": "nav, [role=navigation], [role=menu], [role=menubar], [role=search], search, [role=contentinfo], "
        "footer, [role=dialog], [role=alertdialog]",
        "drop": "[role=doc-backlink]:not(.toc-backref)",
        "paragraph": "[role=paragraph]",
        "footnote_mark": 'sup a[href^="#"], a[href^="#"] > sup, a[role=doc-noteref]',
        "table_row": "[role=row]",
        "table_header": "div > [role=columnheader]",
        "tab": "[role=tab]",
        "tab_panel": "[role=tabpanel]",
        "opener": "[aria-controls]",
        "code_block": "xmp, listing",
        "removed_code": "pre del, pre s, pre strike",
        "added_code": "pre ins",
    },
    # Documentation generators.
    "sphinx": {
        "known_by": "_static/pygments.css, _static/doctools.js, _static/documentation_options.js",
        "content": ".documentwrapper div.body, .rst-content [itemprop=articleBody], article.bd-article, "
        "#furo-main-content",
        "drop": ".viewcode-link, .copybtn",
        "permalink": "a.headerlink",
        "callout": "div.admonition",
        "title": ".admonition-title, p.rubric, .code-block-caption",
        "inline_code": "span.docutils.literal",
        "bold": ".versionmodified.deprecated",
        "footnote_mark": "a.footnote-reference",
        "footnote_label": ".footnote > .label",
        "tab": ".sd-tab-set > .sd-tab-label, .tab-set > .tab-label",
        "tab_panel": ".sd-tab-set > .sd-tab-content, .tab-set > .tab-content",
        "term_as_heading": "dt.sig[id], dt[id]:has(code), dl.glossary > dt[id]",
        "signature": "dt.sig:not([id])",
        "field_name": "dl.field-list > dt",
        "formula_image": "img.math, .math > img, .math > p > img",
        "formula_source": ".math",
        "outdated": "#outdated-warning, #dev-warning, #bd-header-version-warning",
        "version": ".wy-side-nav-search > .version",
    },
    "mkdocs": {
        "known_by": "generator=mkdocs, generator=zensical, mkdocs_page_name, _mkdocstrings.css",
        "content": "article.md-content__inner",
        "beside_content": ".md-content__button, .md-source-file, .md-feedback",
        "drop": ".footnote-backref",
        "title": ".highlight > .filename, .highlighttable span.filename",
        "icon": ".twemoji > svg",
        "footnote_mark": "a.footnote-ref",
        "tab": ".tabbed-labels > label, .tabbed-set > label",
        "tab_panel": ".tabbed-content > .tabbed-block, .tabbed-set:not(.tabbed-alternate) > .tabbed-content",
        "entry": "div.doc-object",
        "formula_source": ".arithmatex",
        "outdated": "[data-md-component=outdated] > .md-banner",  # Every version has it, hidden until a script checks.
        "next_chapter": "a.md-footer__link--next",
    },
    "docusaurus": {
        "known_by": "generator=docusaurus",
        "content": ".theme-doc-markdown",
        "beside_content": ".theme-doc-toc-mobile",
        "permalink": "a.hash-link",
        "callout": ".theme-admonition",
        "title": ".theme-admonition > [class*=admonitionHeading], .theme-code-block [class*=codeBlockTitle]",
        "code_line": ".token-line",
        "removed_code": ".code-block-diff-remove-line, .code-block-removed-line, .theme-code-block-deleted-line",
        "added_code": ".code-block-diff-add-line, .code-block-added-line, .theme-code-block-added-line",
        "meant_to_fail": ".code-block-error-line",
        "outdated": ".theme-doc-version-banner",
        "version": ".theme-doc-version-badge",
        "next_chapter": "a.pagination-nav__link--next",
    },
    "vitepress": {
        "known_by": "generator=vitepress, generator=vuepress",
        "content": ".VPDoc .vp-doc",
        "drop": "div[class*=language-] > span.lang",
        "permalink": "a.header-anchor",
        "callout": "div.custom-block",
        "title": ".custom-block-title",
        "tab": ".vp-code-group .tabs > label",
        "tab_panel": ".vp-code-group .blocks > div",
        "line_number": ".line-numbers-wrapper",
        "next_chapter": "a.pager-link.next",
    },
    "starlight": {
        "known_by": "generator=starlight",
        "content": "main:has(.sl-markdown-content)",
        "callout": ".starlight-aside",
        "title": ".starlight-aside__title",
    },
    "rustdoc": {
        "known_by": "generator=rustdoc",
        "content": ".rustdoc #main-content",
        "beside_content": ".rustdoc .sub-heading",
        "drop": "a.test-arrow, .notable-traits, .rightside > .srclink, .main-heading > .out-of-band, "
        ".rustdoc-toggle > summary.hideme, .toggle > summary.hideme, .example-wrap > .tooltip, "
        ".information > .tooltip, h1 > #copy-path, a.src.rightside, .rightside > a.src",
        "entry": "details.method-toggle, .impl-items > section",
        "term": ".structfield.section-header, .variants > section.variant",
        "signature": ".code-header",
        "line_number": "pre [data-nosnippet], .src-line-numbers",
        "fails_to_compile": ".example-wrap.compile_fail, pre.compile_fail",
        "meant_to_fail": ".example-wrap.should_panic, pre.should_panic",
        "version": ".sidebar-crate .version, .sidebar li.version",
    },
    "mdbook": {
        "known_by": "generated using mdbook",
        "content": ".page-wrapper > .page > #content > main, #mdbook-content > main",
        "fails_to_compile": "code.compile_fail, code.does_not_compile",
        "meant_to_fail": "code.should_panic, code.panics",
    },
    "javadoc": {
        "known_by": "generator=javadoc, generated by javadoc",
        "content": ".flex-box > .flex-content > main, body.class-declaration-page main",
        "drop": "div.table-tabs:has(> .active-table-tab)",  # These tabs only filter the rows of one table.
        "table_header": "div > div.table-header",
        "sections_as_list": "ul.summary-list, ul.details-list, ul.member-list, ul.block-list",
        "entry": "section.detail",
        "field_name": "dl.notes > dt",
        "line_number": ".source-line-no, .sourceLineNo",
    },
    "doxygen": {
        "known_by": "generator=doxygen",
        "content": "#top ~ div.contents, #doc-content > div.contents",
        "headline": ".header > .headertitle",
        "drop": "div.ttc, .title > .ingroups, .memtitle > .permalink, td.memSeparator",
        "one_line": "table.memname",
        "signature": "table.memname",
        "subheading": "h2.memtitle",
        "term": "h2.memtitle",
        "field_name": ".memdoc dt, dl.section > dt",
        "code_block": "div.fragment:has(> div.line)",
        "version": "#projectnumber",
    },
    "pdoc": {
        "known_by": "generator=pdoc",
        "content": "main.pdoc",
        # "View Source" repeats each docstring, up to three times, and stands between a signature and its text.
        "beside_content": ".pdoc .attr + div.pdoc-code, .pdoc .module-info > div.pdoc-code",
        "drop": ".pdoc .view-source-button, .pdoc .git-button, .pdoc .attr + a.headerlink",
        "callout": ".pdoc .docstring .alert",
        "subheading": ".pdoc div.attr",
        "term": ".pdoc div.attr",
        "signature": ".pdoc div.attr",
    },
    "docbook": {
        "known_by": "generator=docbook",
        "callout": "div.note, div.warning, div.tip, div.caution, div.important",
        "term_as_heading": "dl.variablelist > dt:has(code)",
        "footnote_mark": 'a.footnote[href^="#"]',
    },
    "texinfo": {"known_by": "generator=makeinfo, generator=texi2", "permalink": "a.copiable-anchor, a.copiable-link"},
    "asciidoctor": {"known_by": "generator=asciidoc, generator=antora", "callout": ".admonitionblock"},
    "mintlify": {"known_by": "generator=mintlify", "paragraph": "span[data-as=p]"},
    "quarto": {"known_by": "generator=quarto", "callout": "div.callout", "title": ".callout-title"},
    "latexml": {
        "known_by": "by latexml",
        "content": "article.ltx_document",
        "drop": ".ltx_note_outer .ltx_note_mark, .ltx_note_outer .ltx_tag_note, li > .ltx_tag_item",
        "inline_code": ".ltx_font_typewriter",
        "bold": ".ltx_font_bold",
        "side_note": ".ltx_note_content",
        "code_block": ".ltx_listing",
        "line_number": ".ltx_tag_listingline",
    },
    "mediawiki": {
        "known_by": "generator=mediawiki",
        "content": "#mw-content-text",
        "headline": "#firstHeading",
        "beside_content": ".navbox, .vertical-navbox, #toc, .printfooter, .catlinks, .noprint, .mw-empty-elt, "
        ".sistersitebox, .ambox",
        "drop": ".mw-editsection, .mw-jump-link, .mw-cite-backlink",
        "formula_wrapper": ".mwe-math-element",
    },
    # Highlighters and editors.
    "pygments, chroma and rouge": {"line_number": ".linenos, .lineno, .linenodiv, .lnt, .ln, .rouge-gutter"},
    "shiki": {
        "drop": ".twoslash-popup-container, .twoslash-completion-list, .twoslash-floating .v-popper__popper",
        "code_line": ".line",
        "code_message": ".twoslash-error-line, .twoslash-tag-line",
        "removed_code": ".line.diff.remove",
        "added_code": ".line.diff.add",
        "fails_to_compile": ".twoslash-error",
    },
    "expressive code": {
        "drop": ".twoslash-static, .twoslash-completion",
        "title": ".expressive-code .has-title .title",
        "code_line": ".ec-line",
        "code_message": ".twoslash-error-box, .twoslash-custom-box",
        "removed_code": ".ec-line.del",
        "added_code": ".ec-line.ins",
        "fails_to_compile": ".twoslash-error-underline",
    },
    "prism": {
        "drop": ".code-toolbar > .toolbar",
        "line_number": ".line-numbers, .line-numbers-rows, .react-syntax-highlighter-line-number",
    },
    "codemirror": {
        "code_block": ".cm-content, .CodeMirror-code",
        "code_line": ".cm-line",
        "line_number": ".cm-gutters, .CodeMirror-linenumber",
    },
    "other highlighters": {
        "drop": ".copy-button, .copy-code-button, pre details > summary, pre [role=tooltip], pre .tooltiptext, "
        "pre .popover",
        "code_block": '.syntaxhighlighter td.code, .crayon-pre, .w3-code, code[style*="pre"]:not(pre *), '
        'div[style*="white-space: pre;"][style*="monospace"]',
        "diagram": ".mermaid, div.plantuml, div.nomnoml",
        "code_line": ".code-line",
        "line_number": ".line-number, .linenumber, .line-num, .gutter, .hljs-ln-numbers, .crayon-nums, "
        'pre [style*="user-select"], pre .select-none, pre [class*="lineNumber"], pre [class*="line-number"]',
        "removed_code": "pre .diff-remove, pre .line-remove, pre .line-removed, pre .line.removed, pre .line.deleted, "
        "pre .line.remove, pre .code-line.deleted, pre .highlight-remove, pre [data-diff=remove], pre [data-diff='-']",
        "added_code": "pre .diff-add, pre .line-add, pre .line-added, pre .line.added, pre .line.inserted, "
        "pre .line.add, pre .code-line.inserted, pre .highlight-add, pre [data-diff=add], pre [data-diff='+']",
    },
    # Formulas.
    "katex": {"formula_wrapper": ".katex-display, .katex"},
    "mathjax": {
        "formula_wrapper": "mjx-container, .MathJax_Display, .MathJax",
        "formula_source": ".math-container, .math-tex",
        "formula_preview": ".MathJax_Preview, .MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_SVG_Display, "
        ".MathJax_CHTML",
    },
    # Sites and publishing tools.
    "github": {
        "drop": "clipboard-copy, .data-footnote-backref",
        "permalink": "a.anchor",
        "callout": ".markdown-alert",
        "title": ".markdown-alert-title",
        "code_block": "table.js-file-line-container, table.highlight.tab-size",
        "line_number": ".blob-num",
        "formula_source": "math-renderer",
    },
    "stack exchange": {
        "content": ".question-page #mainbar",
        "headline": ".question-page #question-header > h1",
        "beside_content": ".question-page .js-post-menu, .question-page #post-form, .question-page .bottom-notice, "
        ".question-page .js-comment-actions, .question-page .js-add-link, .question-page .user-gravatar32, "
        ".question-page .-flair, .question-page .post-taglist, .question-page .comment-date, "
        ".question-page .js-bottom-notice, .question-page .js-link-separator, "
        ".question-page label[for^=answer-sort], .question-page .post-signature:has([href$=revisions])",
        "screen_reader_only": ".v-visible-sr",
        "one_line": ".question-page .comment-body",
    },
    "hacker news": {
        "content": "#hnmain .fatitem, #hnmain .comment-tree, #hnmain .comment-tree ~ table",
        "drop": "#hnmain .navs, #hnmain .reply, #hnmain .votelinks",
        "paragraph": "#hnmain table.fatitem",
        "reply_indent": "#hnmain td.ind[indent]",
    },
    "mdn": {"callout": ".notecard", "meant_to_fail": "pre.example-bad"},
    "kubernetes": {"outdated": "#deprecation-warning"},
    "discourse": {"drop": ".lightbox .meta", "callout": "aside.quote", "paragraph": "aside.quote > blockquote"},
    "substack": {"footnote_mark": "a.footnote-anchor"},
    "wordpress": {"screen_reader_only": ".screen-reader-text", "formula_image": "img.latex"},
    "word": {"footnote_mark": 'a[href^="#_ftn"], a[href^="#_edn"]'},
    "pandoc and kramdown": {"drop": ".footnote-back, .reversefootnote, .fn-backref", "footnote_mark": 'a[href^="#fn"]'},
    "tufte css": {"side_note": "span.sidenote, span.marginnote"},
    # CSS frameworks, and names that many sites use alike.
    "bootstrap": {
        "menu": ".breadcrumb",
        "hidden": ".d-none, .invisible",
        "screen_reader_only": ".sr-only, .visually-hidden",
        "paragraph": "span.d-block",
        "struck": ".text-decoration-line-through",
        "tab": ".nav a[data-toggle=tab], .nav a[data-toggle=pill], .nav [data-bs-toggle=tab], "
        ".nav [data-bs-toggle=pill]",
        "opener": "a[data-target], button[data-target], a[data-bs-target], button[data-bs-target]",
        "tab_panel": ".tab-content > .tab-pane",
    },
    "tailwind": {
        "hidden": ".hidden",
        "paragraph": "span.block:not(h1 *):not(h2 *):not(h3 *):not(p *)",
        "raised": ".align-super",
        "struck": ".line-through",
    },
    "material icons": {"drop": ".material-icons, .material-icons-outlined, .material-symbols-outlined"},
    "common names": {
        "menu": ".breadcrumbs",
        "drop": ".skip-link, .skip-to-content",
        "permalink": "a.anchor-link, a.permalink, a.anchorjs-link",
        "hidden": ".is-hidden",
        "screen_reader_only": ".visuallyhidden, .screen-reader-only, .show-for-sr, .element-invisible, "
        ".u-visually-hidden, .govuk-visually-hidden, .offscreen, .sr-text",
        "raised": "span.sup, span.superscript, span.footnote-ref, span.fn-ref",
        "struck": "span.strike, .strikethrough, .strike-through",
        "table_row": "div.table-row, div.divTableRow, div.rTableRow, div.table > div.row, div.table > div.tr, "
        'div[style*="table-row"]',
        "table_header": "div > div.grid-header, div > div.th",
    },
    "cookie banners": {
        "menu": "#onetrust-consent-sdk, #CybotCookiebotDialog, #cookie-law-info-bar, .cky-consent-container, "
        ".cky-modal, #cmplz-cookiebanner-container, #cookie-notice, .cookie-banner, #cookie-banner, "
        ".cookie-consent, .cookie-notice",
    },
    # Pages that are not, or not yet, their content.
    "script frameworks": {
        "mount_point": "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #react-root, #app-root, #application, "
        "#q-app, #elm, #main-app, app-root, flt-glass-pane, [data-reactroot], [ng-view], [ui-view]",
    },
    "api viewers": {"api_viewer": "#swagger-ui, #redoc, redoc, rapi-doc, elements-api, .scalar-app"},
    "bot checks": {
        "bot_check": "#anubis_challenge, #challenge-form, #challenge-running, #challenge-error-text, #cf-wrapper, "
        '#px-captcha, #sec-if-cpt-container, iframe[src*="_Incapsula_Resource"], iframe[src*="captcha-delivery."], '
        'img[src*="/anubis/static/img/reject"]',
        "captcha": ".g-recaptcha, .h-captcha, .cf-turnstile, #px-captcha, #captcha, [data-sitekey], "
        "input[name*=captcha i], iframe[src*=captcha i], img[src*=captcha i], form[action*=captcha i]",
    },
}

GENERATOR_SHOWS_WITHIN = 30_000  # The characters at the start of a page in which its generator is looked for.
_GENERATOR_TAG = re.compile(r"""<meta\s(?=[^<>]{0,200}name=["']?generator)[^<>]{0,200}?content=["']?\s*([\w-]+)""")


@functools.cache
def selectors_for(kind: Kind) -> str:
    """Return what all rows list under `kind`."""
    return ", ".join(row[kind] for row in KNOWN_MARKUP.values() if kind in row)


def generator_of(html: str) -> str:
    """Name the documentation generator that wrote a page, or return "". It needs no parser.

    A tag such as `<meta name="generator" content="Doxygen 1.9">` counts as the text `generator=doxygen`.
    """
    opening = html[:GENERATOR_SHOWS_WITHIN].encode("ascii", "ignore").lower().decode()  # Bytes are quicker to lower.
    declared = " ".join(f"generator={name}" for name in _GENERATOR_TAG.findall(opening))
    for name, row in KNOWN_MARKUP.items():
        signs = row["known_by"].split(", ") if "known_by" in row else []
        if any(sign in (declared if sign.startswith("generator=") else opening) for sign in signs):
            return name
    return ""
