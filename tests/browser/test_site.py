"""The built site, as a reader's browser sees it."""

import gzip
import re
from functools import cache
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from bs4 import BeautifulSoup
from matplotlib import rc_params_from_file
from notebooks import ROOT, listed_pages
from playwright.sync_api import expect
from serving import BUILT

PAGES = [f"{name}.html" for name in listed_pages()]
NOTEBOOKS = [name for name in listed_pages() if (ROOT / f"{name}.ipynb").exists()]
PHONE = 390
MAX_GZIPPED_BYTES = 2_000_000

# Each expression lists the elements of a page that have the fault.
FAULTS = {
    "maths not rendered": """[...document.querySelectorAll('article .math')]
        .filter(e => !e.querySelector('mjx-container')
            || e.querySelector('mjx-merror, mjx-mtext[style*="red"]'))""",
    "stray dollar sign": """[...document.querySelectorAll('article :is(p, li, td, figcaption)')]
        .filter(e => [...e.childNodes].some(n => n.nodeValue?.includes('$')))""",
    "no alt text": """[...document.querySelectorAll('article img')]
        .filter(e => !e.alt.trim() || /\\.(png|svg)$/.test(e.alt))""",
    "no caption": """[...document.querySelectorAll('.rejlib-figure figcaption')]
        .filter(e => !e.textContent.trim())""",
    "broken image": "[...document.images].filter(e => !e.naturalWidth)",
    "name broken across lines": """[...document.querySelectorAll(
        'article pre :is(.n, .nf, .nb, .nn), .sig-name .pre')].filter(e => new Set(
            [...e.getClientRects()].filter(box => box.width).map(box => box.top)).size > 1)""",
    "code wrapped to the left of its statement": """[...document.querySelectorAll(
        'article :is(.cell_input, .highlight-default) pre > span')].filter(line => {
            if (!line.matches('.code-line')) return line.matches('.n'); // nothing makes it hang
            const [first, ...rest] = [...line.children].filter(e => e.textContent.trim())
                .flatMap(e => [...e.getClientRects()].slice(0, 1));
            return rest.some(box => box.top >= first.bottom - 2 && box.left <= first.left);
        })""",
    "scrolls sideways": """[document.documentElement, ...document.querySelectorAll(
        '.bd-article-container, .bd-article')].filter(e => e.scrollWidth > e.clientWidth)""",
}


def settle(page):
    """Unfold everything, and wait for the maths and its fonts."""
    page.evaluate("""async () => {
        document.querySelectorAll('details').forEach(details => details.open = true);
        await window.MathJax?.startup?.promise;
        await Promise.allSettled([...document.images].map(image => image.decode()));
        await document.fonts.ready;
    }""")


def faults(page):
    settle(page)
    return [
        f"{fault}: {element}"
        for fault, search in FAULTS.items()
        for element in page.evaluate(f"{search}.map(e => e.outerHTML.slice(0, 150))")
    ]


def built_file(site, url):
    return BUILT / unquote(url.removeprefix(site).partition("?")[0])


@cache
def anchors(path):
    soup = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return {element["id"] for element in soup.select("[id]")}


def works(site, link):
    url, anchor = urldefrag(link)
    target = built_file(site, url)
    inside = url.startswith(site) and target.is_file()
    return inside and (not anchor or unquote(anchor) in anchors(target))


def broken_links(site, page):
    links = page.evaluate("[...document.links].filter(a => a.host == location.host).map(String)")
    return [link for link in links if not works(site, link)]


@cache
def gzipped_size(path):
    return len(gzip.compress(path.read_bytes(), compresslevel=6))


@pytest.mark.parametrize("path", [*PAGES, "search.html"])
def test_page_on_a_phone(site, visit, path):
    page, mishaps = visit(site, path, PHONE)
    assert faults(page) == []
    assert mishaps == []
    assert broken_links(site, page) == []
    loaded = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    files = {built_file(site, url) for url in [page.url, *loaded]}
    assert sum(map(gzipped_size, files)) <= MAX_GZIPPED_BYTES


def test_the_page_checks_can_fail(site, visit):
    page, mishaps = visit(site, "book/darts.html", PHONE)
    settle(page)
    spoilers = """<span class="math">x</span> <p style="width: 500px">$x</p> <img src="gone.png">
        <figure class="rejlib-figure"><figcaption></figcaption></figure>
        <img alt="Outside the sub-path" src="/logo.png" onerror="undefinedFunction()">
        <a href="gone.html"></a> <a href="cost.html#gone"></a> <a href="/book/cost.html"></a>
        <pre><span class="n">one<br>name</span></pre>
        <div class="cell_input"><pre><span class="code-line">    <i>f(</i><br><i>x)</i></span></pre>
        </div>"""
    page.locator("article").first.evaluate("(e, s) => e.innerHTML += s", spoilers)
    assert {fault.partition(":")[0] for fault in faults(page)} == set(FAULTS)
    assert len(broken_links(site, page)) == 3
    kinds = {mishap.partition(":")[0] for mishap in mishaps}
    assert kinds == {"404", "script error", "request outside the site"}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_every_slider_changes_its_figure_by_keyboard(site, visit, name):
    page, mishaps = visit(site, f"{name}.html")
    settle(page)
    for figure in page.locator(".rejlib-figure").all():
        image = figure.locator("img")
        for slider in figure.get_by_role("slider").all():
            start = slider.input_value()
            slider.press("Home")
            pictures = {image.get_attribute("src")}
            for _ in range(int(slider.get_attribute("max"))):
                slider.press("ArrowRight")
                pictures.add(image.get_attribute("src"))
                label, text = map(slider.get_attribute, ["aria-label", "aria-valuetext"])
                assert f"{label}: {text}" in image.get_attribute("alt")
            assert len(pictures) > 1
            slider.fill(start)
    assert mishaps == []


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_site_prints_what_nbval_checked(name):
    page = BeautifulSoup((BUILT / f"{name}.html").read_text(encoding="utf-8"), "html.parser")
    for cell in nbformat.read(ROOT / f"{name}.ipynb", as_version=4).cells:
        if {"remove-cell", "remove-output"}.isdisjoint(cell.metadata.get("tags", [])):
            stored = "".join(output.get("text", "") for output in cell.get("outputs", []))
            shown = "".join(block.text for block in page.select(f"#cell-{cell.id} .stream pre"))
            assert shown.strip() == stored.strip()


def test_the_book_has_at_least_eight_sliders():
    pages = [(BUILT / path).read_text(encoding="utf-8") for path in PAGES]
    assert sum(page.count('<input type="range"') for page in pages) >= 8


def test_the_top_folder_leads_to_the_first_page(site, visit):
    page, _ = visit(site, "")
    expect(page).to_have_url(site + PAGES[0])


def test_the_menu_opens_on_a_phone(site, visit):
    page, _ = visit(site, "book/darts.html", PHONE)
    link = page.locator(".bd-docs-nav a[href='cost.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page).to_have_url(site + "book/cost.html")


def test_a_choice_closes_on_this_page_on_a_phone(site, visit):
    page, _ = visit(site, "book/darts.html", PHONE)
    page.locator(".secondary-toggle").click()
    link = page.locator("dialog[open] .toc-h2 > a").nth(2)
    section = link.get_attribute("href")
    link.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator(f"{section} h2")).to_be_in_viewport()


@pytest.mark.parametrize("width", [PHONE, 1360])
def test_the_list_of_chapters_shows_the_current_one(site, visit, width):
    page, _ = visit(site, PAGES[0], width)
    for path in (PAGES[-1], PAGES[1], PAGES[-5]):  # each is far from where the list was left
        page.goto(site + path)
        if width == PHONE:
            page.locator(".primary-toggle:visible").click()
        expect(page.locator(".bd-docs-nav a.current")).to_be_in_viewport(ratio=0.9)


def test_the_commands_make_a_virtual_environment_and_fit_a_phone(site, visit):
    page, _ = visit(site, PAGES[0], PHONE)
    commands = page.locator("#running-the-book .highlight-sh pre")
    expect(commands.first).to_contain_text("python -m venv")
    expect(commands.last).to_contain_text(".whl[plot]")
    assert commands.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
@pytest.mark.parametrize("status", [404, 200, None])
def test_a_failed_download_says_so_and_saves_nothing(site, visit, status):
    page, _ = visit(site, "book/darts.html")
    saved = []
    page.on("download", lambda download: saved.append(download))

    def fail(route):
        return route.fulfill(status=status, body="<h1>No</h1>") if status else route.abort()

    page.route("**/*.template", fail, times=1)
    link = page.get_by_role("link", name="download its notebook")
    link.click()
    expect(page.get_by_role("alert")).to_contain_text("could not be downloaded")
    with page.expect_download():
        link.click()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert [nbformat.read(each.path(), as_version=4).nbformat for each in saved] == [4]


def test_the_first_slider_is_a_few_tab_stops_from_the_title(site, visit):
    page, _ = visit(site, "book/darts.html")
    page.evaluate("async () => { await MathJax.startup.promise }")
    page.locator(".run-line a").last.focus()
    stops = []
    for _ in range(10):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.localName"))
    assert "input" in stops
    assert "mjx-container" not in stops


def test_a_print_is_light_and_has_the_answers(site, visit):
    page, _ = visit(site, "book/darts.html")
    page.evaluate("localStorage.mode = localStorage.theme = 'dark'")
    page.reload()
    figure = page.locator(".rejlib-figure img").first
    answer = page.locator("details.solution p").first

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(figure).to_have_css("mix-blend-mode", "normal")
    expect(answer).to_have_css("color", "rgb(31, 41, 55)")
    expect(answer).to_be_visible()

    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(figure).to_have_css("mix-blend-mode", "screen")
    expect(answer).to_be_hidden()


def test_figures_are_lettered_for_a_phone(site, visit):
    page, _ = visit(site, "book/darts.html", PHONE)
    settle(page)
    style = rc_params_from_file(ROOT / "rejlib/book.mplstyle")
    pixels_per_point = page.locator(".rejlib-figure img").first.evaluate(
        "image => image.width / (image.naturalWidth * 72 / 96)"
    )
    assert style["xtick.labelsize"] * pixels_per_point >= 11


def test_a_solution_is_folded_until_it_is_opened(site, visit):
    page, _ = visit(site, "book/darts.html")
    solution = page.locator("details.solution:has(.cell_output)").first
    expect(solution.locator(".cell_output").first).to_be_hidden()
    solution.locator("summary").first.press("Enter")
    expect(solution.locator(".cell_output").first).to_be_visible()


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_download_is_the_notebook_that_nbval_checked(site, visit, name):
    page, _ = visit(site, f"{name}.html")
    page.locator(".dropdown-download-buttons button").first.click()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    title, how_to_run, set_up, *rest = nbformat.read(download.value.path(), as_version=4).cells
    rest = [cell for cell in rest if cell.id != "unpack-data"]
    checked = nbformat.read(ROOT / f"{name}.ipynb", as_version=4).cells
    assert [cell.id for cell in [title, *rest]] == [cell.id for cell in checked]
    assert [cell for cell in rest if "outputs" in cell] == [c for c in checked if "outputs" in c]
    assert "To run this notebook" in how_to_run.source
    assert f"{site}downloads/" in set_up.source
    text = "\n".join(cell.source for cell in [title, *rest] if cell.cell_type == "markdown")
    links = re.findall(r"\]\(([^#)][^)]*\.(?:ipynb|md|html|json)\b[^)]*)\)", text)
    assert [link for link in links if not link.startswith("https:") and not works(site, link)] == []
