import re

from keras_ad.reports.contact_sheet import SCANS_PER_PAGE, Entry, write_contact_sheet


def scans_on(page):
    return re.findall(r"<figcaption>\s*<strong>(.*?)</strong>", page.read_text())


def test_pages_hold_every_scan_with_failures_and_worst_fits_first(tmp_path):
    entries = [Entry(f"s{n}", None, None, 1 - n / 1000) for n in range(SCANS_PER_PAGE)]
    first = write_contact_sheet([*entries, Entry("<b>", "Bad & sad.", None, 0.99)], tmp_path)
    assert scans_on(first)[:2] == ["&lt;b&gt;", f"s{SCANS_PER_PAGE - 1}"]
    assert scans_on(tmp_path / "qc-2.html") == ["s0"]
    assert "Bad &amp; sad." in first.read_text()
    assert 'href="qc-2.html"' in first.read_text()

    write_contact_sheet(entries[:1], tmp_path)
    assert list(tmp_path.iterdir()) == [first]
