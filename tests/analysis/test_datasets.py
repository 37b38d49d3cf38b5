import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.class_names import label_named
from analysis.datasets import DatasetError, Sample, read_dataset, read_diagnoses, smears
from analysis.labels import Label
from tests.support.real_images import DATA, needs_real_images

TABLE = """\
path,source,split,kind,label,patient,mask,boxes
a/1.jpg,lab,test,cell,myelocyte,P1,,
a/2.jpg,lab,train,cell,band_neutrophil,P2,,
a/3.jpg,camera,test,field,,,m/3.png,"[[1, 2, 30, 40]]"
"""


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name, encoding="utf-8")


@pytest.fixture
def read(tmp_path):
    touch(tmp_path, "a/1.jpg", "a/2.jpg", "a/3.jpg", "m/3.png")

    def read(text, encoding="utf-8", **choice):
        (tmp_path / "images.csv").write_bytes(text.encode(encoding))
        return read_dataset(tmp_path, **choice)

    return read


def test_a_table_gives_a_sample_a_row(read, tmp_path):
    assert read(TABLE) == [
        Sample(tmp_path / "a/1.jpg", "lab", "test", "cell", Label.MYELOCYTE, "P1"),
        Sample(tmp_path / "a/2.jpg", "lab", "train", "cell", Label.BAND_NEUTROPHIL, "P2"),
        Sample(tmp_path / "a/3.jpg", "camera", "test", "field", mask=tmp_path / "m/3.png", boxes=((1, 2, 30, 40),)),
    ]


def test_a_split_and_sources_can_be_chosen(read):
    assert [sample.path.name for sample in read(TABLE, split="Test")] == ["1.jpg", "3.jpg"]
    assert [sample.path.name for sample in read(TABLE, split="test", sources=["lab"])] == ["1.jpg"]
    with pytest.raises(DatasetError, match="only in test, train"):
        read(TABLE, split="tset")
    with pytest.raises(DatasetError, match="choose from camera, lab"):
        read(TABLE, sources=["elsewhere"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE.replace(",", ";").replace("; ", ", "), "utf-8"),
        (TABLE.replace(",", "\t").replace("\t ", ", "), "utf-16"),
        (TABLE.replace("\n", "\r\n"), "utf-8-sig"),
        (TABLE.replace("path,source", "PATH, Source "), "utf-8"),
        ("Cells for validation,,\n\n" + TABLE.replace("\n", "\n,,,\n\n"), "utf-8"),
        (TABLE.replace("/", "\\"), "utf-8"),
        (TABLE.replace("band_neutrophil", "Band Neutrophil").replace("train", "Training"), "utf-8"),
        (TABLE.replace(",kind", "").replace(",cell", "").replace(",field", ""), "utf-8"),
        (TABLE.replace("\na/2", "\n" + TABLE.splitlines()[0] + "\na/2"), "utf-8"),
    ],
    ids=["semicolons", "utf-16", "bom", "header", "title", "backslashes", "words", "no kind", "header twice"],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding) == read(TABLE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("myelocyte", "mylocyte", "line 2: 'mylocyte' is not a known class; use one of .*myelocyte"),
        ("a/2.jpg", "a/9.jpg", "line 3: there is no file .*9.jpg"),
        ("a/2.jpg", "a/1.jpg", "line 3: a/1.jpg is also on .*line 2"),
        ("a/2.jpg", "", "line 3: the path is empty"),
        ("m/3.png", "m/4.png", "line 4: there is no file .*4.png"),
        ("train", "", "line 3: the split is empty"),
        ("field", "slide", "line 4: the kind is 'slide'"),
        ("30, 40", "30", "line 4: the boxes are"),
        ("1, 2, 30", "31, 2, 30", "line 4: the boxes are"),
        ('"', "", "line 4: the row has more cells than the header"),
        ("P1", '"P1', "line 2: .*quote that is not closed"),
        ("path", "file", "no header row"),
        ("patient", "label", "two columns named label"),
    ],
)
def test_a_fault_is_named_with_its_line(read, old, new, message):
    with pytest.raises(DatasetError, match=message):
        read(TABLE.replace(old, new))


def test_an_accent_matches_however_it_is_composed(read, tmp_path):
    touch(tmp_path, unicodedata.normalize("NFD", "Müller.jpg"))
    assert read("path,label\nMüller.jpg,blast\n")[0].path.is_file()


def test_empty_boxes_say_that_a_field_has_no_white_cell(read):
    assert [sample.boxes for sample in read("path,boxes\na/1.jpg,[]\na/2.jpg,\n")] == [(), None]


def test_diagnoses(tmp_path):
    assert read_diagnoses(tmp_path) == {}
    (tmp_path / "patients.csv").write_text("Patient;Diagnosis\nP1;apl\nP2;\nP3;AML\n")
    assert read_diagnoses(tmp_path) == {"P1": "APL", "P3": "AML"}
    (tmp_path / "patients.csv").write_text("patient,diagnosis\nP1,APL\nP1,AML\n")
    with pytest.raises(DatasetError, match="line 3: P1 already has another diagnosis"):
        read_diagnoses(tmp_path)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Neutrophils", Label.NEUTROPHIL),
        ("band neutrophil", Label.BAND_NEUTROPHIL),
        ("Neutrophil (segmented)", Label.SEGMENTED_NEUTROPHIL),
        ("EOSINOPHIL", Label.EOSINOPHIL),
        ("erythroblast", Label.NRBC),
        ("nRBCs", Label.NRBC),
        ("03_PlasmaCells", Label.PLASMA_CELL),
        ("Smudge cells", Label.SMUDGE),
    ],
)
def test_classes_are_known_by_the_names_that_people_give_them(name, label):
    assert label_named(name) is label


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(Label), st.sampled_from(" -_"), st.sampled_from([str.upper, str.title, str]), st.booleans())
def test_no_spelling_of_a_class_becomes_another(label, separator, case, plural):
    assert label_named(case(label.replace("_", separator) + "s" * plural)) is label


def test_a_tree_gives_its_classes_and_splits_without_litter(tmp_path):
    touch(tmp_path, "TRAIN/Blasts/1.jpg", "test/monocyte/day1/2.png", "test/monocyte/Thumbs.db", "test/monocyte/a.txt")
    (tmp_path / "test/basophil").mkdir()
    found = {(sample.path.name, sample.split, sample.label, sample.split_drawn) for sample in read_dataset(tmp_path)}
    assert found == {("1.jpg", "train", Label.BLAST, False), ("2.png", "test", Label.MONOCYTE, False)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["blast/1.jpg", "misc/2.jpg"], "'misc' is not a known class; use one of .*basophil"),
        (["train/blast/1.jpg", "monocyte/2.jpg"], "monocyte lies beside train/"),
        (["1.jpg"], "has no images"),
    ],
)
def test_a_tree_that_cannot_be_read_says_why(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(DatasetError, match=message):
        read_dataset(tmp_path)


def test_a_tree_without_splits_holds_out_a_fifth_that_survives_relabelling(tmp_path):
    touch(tmp_path, *(f"blast/{number}.jpg" for number in range(200)))
    held_out = {sample.path.read_text() for sample in read_dataset(tmp_path, "test")}
    assert 25 < len(held_out) < 55
    (tmp_path / "blast").rename(tmp_path / "monocyte")
    for file in list((tmp_path / "monocyte").iterdir()):
        file.rename(file.with_stem(f"renamed {file.stem}"))
    assert {sample.path.read_text() for sample in read_dataset(tmp_path, "test")} == held_out
    assert held_out.isdisjoint(sample.path.read_text() for sample in read_dataset(tmp_path, "train"))


def test_a_drawn_split_never_parts_a_patient(read, tmp_path):
    touch(tmp_path, *(f"{number}.jpg" for number in range(90)))
    samples = read("path,patient\n" + "".join(f"{number}.jpg,P{number % 30}\n" for number in range(90)))
    assert len({(sample.patient, sample.split) for sample in samples}) == 30
    assert {sample.split for sample in samples} == {"train", "test"}


def test_smears_are_patients_or_else_folders_but_never_classes():
    def sample(path, label, patient=None, source="lab"):
        return Sample(Path(path), source, "test", label=label, patient=patient)

    groups = [
        [sample("x/1", Label.BLAST, "P1"), sample("y/2", None, "P1")],
        [sample("x/3", Label.BLAST, "P1", source="other")],
        [sample("mixed/1", Label.BLAST), sample("mixed/2", Label.MONOCYTE)],
        [sample("fields/1", None)],
        [
            sample("tree/BLA/a/1", Label.BLAST),
            sample("tree/BLA/b/2", Label.BLAST),
            sample("tree/MON/3", Label.MONOCYTE),
        ],
    ]
    assert smears(each for group in groups for each in group) == groups


@needs_real_images
def test_the_public_set():
    samples = read_dataset(DATA, "test")
    assert Counter(sample.source for sample in samples)["hopkins"] == 2671
    assert [len(group) for group in smears(samples) if group[0].patient == "Patient_17"] == [152]
    assert set(read_diagnoses(DATA).values()) == {"AML", "APL"}
