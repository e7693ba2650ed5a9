"""Every output of `report --public` is searched for all that it must not hold."""

import base64
import hashlib
import re
import zlib
from dataclasses import replace

from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.scoring.truth import Truth
from tests.support.reports import as_json, printed
from tests.support.stores import StoreBuilder, suite, transcript

SEEDS = (918_273_645, 546_372_819)
SECRETS = {
    "seed": "918273645|546372819",
    "truth": r"7\.6543",
    "answer": r"7\.7543",
    "transcript": "marmalade",
    "address": r"10\.9\.8\.7|gpu-box",
    "path": "alice|private-data",
}


def unpacked(content):
    """With the page's compressed parcels opened."""
    text = content.decode(errors="replace")
    parcels = re.findall(r'"(eJ[\w+/=]+)"', text)
    return text + "".join(zlib.decompress(base64.b64decode(each)).decode() for each in parcels)


def outputs(store, folder, *flags):
    printed("report", store, *flags, "--by", "seed,tier:noise", "--figures", folder)
    for suffix in ("txt", "md", "json", "csv", "html"):
        printed("report", store, *flags, "--by", "seed", "--output", folder / f"report.{suffix}")
    return {file.name: file.name + unpacked(file.read_bytes()) for file in folder.iterdir()}


def test_no_output_holds_a_seed_truth_answer_transcript_address_or_path(tmp_path, figures_as_text):
    truth = Truth.of(7.654321, "number", 0.1, 0.1)
    questions = [replace(q, truth=truth) for q in suite(["A1"], SEEDS)]
    questions += [
        replace(q, truth=truth) for q in suite(["B1"], suite="/home/alice/private-data")[:1]
    ]
    log = transcript(Cell("marmalade", "marmalade", "ok", 1.0), final="marmalade")
    with StoreBuilder(
        store := tmp_path / "store", base_urls={"compatible/m": "http://gpu-box/v1"}
    ) as built:
        for name in ("compatible/m", "script//home/alice/fit.py", "compatible//home/alice/ckpt"):
            solver = built.solver(name, "sandbox", system="marmalade", extra={"url": "10.9.8.7"})
            built.attempts(solver, questions, 0.5, log=log, costs=[1], server="http://gpu-box/v1")
        built.attempt(
            solver,
            questions[0],
            "error",
            reason="http://10.9.8.7 said 7.7543",
            server="http://gpu-box/v1",
        )

    files = outputs(store, tmp_path / "private")
    assert any("ckpt" in files[name] for name in files if name.endswith(".pdf"))
    private = "".join(files.values())
    assert [name for name, pattern in SECRETS.items() if not re.search(pattern, private)] == []
    public = outputs(store, tmp_path / "public", "--public")
    assert sum(name.startswith("leaderboard") for name in public) == 6
    patterns = SECRETS | {"the store": re.escape(str(tmp_path))}
    leaks = [(f, name) for f in public for name in patterns if re.search(patterns[name], public[f])]
    assert leaks == []

    opening = printed("store", "seed", store, "--commitment").strip()
    digest = hashlib.sha256(opening.encode()).hexdigest()
    assert opening.endswith(":0,546372819,918273645")
    assert all(
        digest in public[f"report.{suffix}"] for suffix in ("txt", "md", "json", "csv", "html")
    )
    assert as_json(store, "--public")["sections"][0]["leaderboard"][0]["score"]["mean"] > 0.49
