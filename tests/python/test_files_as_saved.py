"""Text as editors and spreadsheets save it, through the built-in jobs, Streaming and Python."""

import bz2
import gzip
import shutil

import pytest
from firesteel.errors import Py4JJavaError

LINES = ["", "café au lait", "thé au citron"]
CLEAN = "".join(f"{line}\n" for line in LINES)
WINDOWS = "\ufeff" + CLEAN.replace("\n", "\r\n")
FILES = {
    "windows.txt": WINDOWS.encode(),
    "mac.txt": CLEAN.replace("\n", "\r").encode(),
    "Smith, Ola.txt": CLEAN.encode(),
    "unended.txt": CLEAN.rstrip().encode(),
    "UPPER.TXT.GZ": gzip.compress(WINDOWS.encode()),
    "Mixed.Bz2": bz2.compress(WINDOWS.encode()),
    "Données [2024]/Report [1] (copy) {é}.txt": CLEAN.encode(),
    "a b/100% 'x' & $y #1: e\u0301.txt": CLEAN.encode(),
}
WIDE = {
    "little.txt": WINDOWS.encode("utf-16-le"),
    "big.txt": WINDOWS.encode("utf-16-be"),
    "packed.gz": gzip.compress(WINDOWS.encode("utf-16-le")),
    "one line.txt": "\ufeff日本語".encode("utf-16-le"),
}


def save(folder, name):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes({**FILES, **WIDE}[name])
    return path


def streaming(source, output):
    return "streaming", "-input", source, "-output", output, "-mapper", "cat", "-reducer", "cat"


@pytest.mark.parametrize("name", FILES)
def test_commands_give_the_clean_result(programs, name):
    path = save(programs.folder, name)
    assert programs.run("firesteel", "sort", path) == CLEAN
    assert programs.run("firesteel", "grep", "^[ct].*[tn]$", path) == CLEAN.lstrip()
    counts = sorted(programs.run("firesteel", "wordcount", path).splitlines())
    assert counts == ["au\t2", "café\t1", "citron\t1", "lait\t1", "thé\t1"]
    output = path.with_name(f"out {path.name}")
    programs.run("firesteel", *streaming(path, output))
    assert (output / "part-00000").read_bytes() == CLEAN.replace("\n", "\t\n").encode()


@pytest.mark.parametrize("name", FILES)
def test_python_gives_the_clean_result(spark, sc, tmp_path, name):
    path = save(tmp_path, name)
    for source in (path, path.parent, f"{path.parent}/*"):
        assert sc.textFile(str(source), 7).collect() == LINES
        assert [row.value for row in spark.read.text(str(source)).collect()] == LINES
        [(address, text)] = sc.wholeTextFiles(str(source)).collect()
        assert (address, text.lstrip("\ufeff").splitlines()) == (f"file:{path}", LINES)
    output = str(path.with_name(f"out {path.name}"))
    sc.textFile(str(path)).saveAsTextFile(output)
    assert sc.textFile(output).collect() == LINES


def test_a_whole_file_keeps_its_mark_and_line_ends_as_on_spark(sc, tmp_path):
    assert sc.wholeTextFiles(str(save(tmp_path, "windows.txt"))).values().collect() == [WINDOWS]


def test_odd_names_can_be_listed_together(programs, sc):
    paths = [save(programs.folder, "Données [2024]/Report [1] (copy) {é}.txt")]
    paths.append(shutil.copy(paths[0], paths[0].with_name("Report [2].txt")))
    assert sc.textFile(",".join(map(str, paths))).collect() == 2 * LINES
    programs.run("firesteel", *streaming(",".join(map(str, paths)), "out"))
    assert len((programs.folder / "out/part-00000").read_text().splitlines()) == 2 * len(LINES)


@pytest.mark.parametrize("name", WIDE)
def test_utf_16_is_refused_by_name(programs, spark, sc, name):
    path = save(programs.folder, name)
    for command in (("wordcount", path), streaming(path, "out")):
        assert f'{name}": it is UTF-16' in programs.run("firesteel", *command, status=1)
    assert not (programs.folder / "out").exists()
    for read in (sc.textFile, sc.wholeTextFiles, spark.read.text):
        with pytest.raises(Py4JJavaError, match=f'{name}": it is UTF-16'):
            read(str(path)).collect()
    assert sc.binaryFiles(str(path)).values().collect() == [WIDE[name]]
