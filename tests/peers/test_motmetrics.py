"""`--tracks` and `eval tracking` against py-motmetrics."""

import json
from pathlib import Path

import motmetrics
import pytest
from conftest import ROOT, Start
from PIL import Image


def test_motmetrics_reads_our_tracks_and_scores_them_as_we_do(start: Start, tmp_path: Path) -> None:
    scene = Image.open(ROOT / "assets/mountains.jpg").resize((640, 400))
    cat = Image.open(ROOT / "assets/cat.jpg").resize((130, 100))
    rows = []
    for folder in "img1", "gt":
        (tmp_path / "walk" / folder).mkdir(parents=True)
    for frame in range(1, 41):
        picture = scene.copy()
        for cat_id, (left, top) in enumerate([(20 + 6 * frame, 60), (480 - 5 * frame, 250)], 1):
            picture.paste(cat, (left, top))
            # The truth swaps its ids near the end, so that not every box is right.
            rows.append(f"{frame},{cat_id if frame < 32 else 3 - cat_id},{left + 6},{top + 1},100,100,1,-1,-1,-1\n")
        picture.save(tmp_path / f"walk/img1/{frame:06}.jpg")
    (tmp_path / "walk/gt/gt.txt").write_text("".join(rows))

    assert start("--target animal --camera walk/img1 --tracks tracks.txt").wait() == 0
    ours = json.loads(start("eval tracking walk --target animal --json").communicate()[0])["crowd"]
    truth, tracks = (motmetrics.io.loadtxt(tmp_path / name) for name in ("walk/gt/gt.txt", "tracks.txt"))
    events = motmetrics.utils.compare_to_groundtruth(truth, tracks, "iou", distth=0.5)
    theirs = motmetrics.metrics.create().compute(events, metrics=["idf1", "idp", "idr"]).iloc[0]
    assert 0.4 < ours["idf1"] < 0.9
    assert [ours["idf1"], ours["id_precision"]["rate"], ours["id_recall"]["rate"]] == pytest.approx(list(theirs))
