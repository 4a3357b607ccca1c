import asyncio
import base64
import os
import queue
import random
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.corpus import tokenizer
from websum.runtime.deadline import Abandoned, in_thread
from websum.text.token_estimate import estimate_tokens
from websum.text.tokens import count_tokens, vocabulary_path

SAMPLE = Path(__file__).parents[2] / "examples/sample.html"
TEXTS = {
    "English": "The keeper renews the licence of the sluice every spring, and records the depth at each station.",
    "German": "Die Schleusenwärterin erneuert jedes Frühjahr die Betriebsgenehmigung und misst den Wasserstand.",
    "Turkish": "Bekçi her ilkbaharda savağın ruhsatını yeniler ve istasyonlardaki derinliği kaydeder.",
    "Finnish": "Sulkuvahti uusii käyttöluvan joka kevät ja kirjaa vedenkorkeuden mittausasemilla.",
    "Russian": "Смотритель каждую весну продлевает лицензию шлюза и записывает глубину.",
    "Greek": "Ο φύλακας ανανεώνει την άδεια κάθε άνοιξη και καταγράφει το βάθος.",
    "Arabic": "يجدد الحارس رخصة السد كل ربيع ويسجل العمق في كل محطة.",
    "Hindi": "रखवाला हर वसंत में फाटक का लाइसेंस नवीनीकृत करता है और गहराई दर्ज करता है।",
    "Thai": "ผู้ดูแลต่ออายุใบอนุญาตประตูน้ำทุกฤดูใบไม้ผลิและบันทึกความลึก",
    "Chinese": "看守人每年春天更新水闸的许可证，并记录各站的水深。",
    "Japanese": "管理人は毎年春に水門の免許を更新し、各観測所の水深を記録します。",
    "Korean": "관리인은 매년 봄 수문 면허를 갱신하고 각 관측소의 수심을 기록합니다.",
    "Amharic": "ጠባቂው በየዓመቱ ፈቃዱን ያድሳል።",
    "emoji": "🦆🦢🌊🪨🧭",
    "base64": base64.b64encode(random.Random(0).randbytes(600)).decode(),
    "hex": random.Random(0).randbytes(600).hex(),
    "HTML": SAMPLE.read_text(encoding="utf-8"),
    "code": Path(random.__file__).read_text(encoding="utf-8"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_the_estimate_errs_high_but_not_wildly(text):
    assert count_tokens(text) <= estimate_tokens(text) <= 2.6 * count_tokens(text)


@given(st.integers(0, 1000))
def test_counting_in_slices_agrees_with_tiktoken(seed):
    rng = random.Random(seed)
    text = " ".join(rng.choices(TEXTS["English"].split() + TEXTS["Russian"].split(), k=4000))
    assert count_tokens(text) == len(tokenizer().encode_ordinary(text))


def test_text_that_breaks_tiktoken():
    assert count_tokens(" " * 1_100_000) > 1000
    assert count_tokens("<|endoftext|>") > 1


def test_counting_stops_once_over():
    assert 10 < count_tokens("word " * 100_000, stop_above=10) < 300


async def test_counting_stops_when_its_caller_has_left():
    started, left, outcomes = threading.Event(), threading.Event(), queue.Queue()

    def count():
        started.set()
        left.wait()
        try:
            outcomes.put(count_tokens("word " * 100_000))
        except Abandoned:
            outcomes.put("stopped")

    call = asyncio.create_task(in_thread(count))
    await in_thread(started.wait)
    call.cancel()
    await asyncio.wait([call])
    left.set()
    assert outcomes.get(timeout=60) == "stopped"


@pytest.mark.skipif(sys.platform == "win32", reason="The cache folder does not follow HOME there.")
def test_the_vocabulary_moves_to_the_users_cache_and_outlasts_the_temporary_folder(tmp_path, site):
    home, temporary = tmp_path / "home", tmp_path / "temporary"
    (temporary / "data-gym-cache").mkdir(parents=True)
    shutil.copy(vocabulary_path(), temporary / "data-gym-cache")
    env = {"HOME": str(home), "TMPDIR": str(temporary), "https_proxy": site.origin}  # It refuses any download.
    code = "import os, websum.text.tokens as t; print(t.wait_until_exact(60), 'TIKTOKEN_CACHE_DIR' in os.environ)"

    def start():
        return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()

    assert start() == ["True", "False"]
    shutil.rmtree(temporary / "data-gym-cache")
    assert start() == ["True", "False"]
    assert [path.name for path in home.rglob("websum/*")] == [vocabulary_path().name]
    assert not list(temporary.iterdir())


def test_without_the_vocabulary_a_reply_still_fits(tmp_path, site):
    proxy = {"https_proxy": site.origin}  # It refuses the download, as a closed network would.
    command = [sys.executable, "-m", "websum", "fetch", SAMPLE, "--context", "retries", "--max-tokens", "400"]
    env = {**os.environ, "TIKTOKEN_CACHE_DIR": str(tmp_path / "empty"), **proxy}
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=True)
    assert "retried up to 5 times" in done.stdout
    assert count_tokens(done.stdout + done.stderr) < estimate_tokens((done.stdout + done.stderr).strip()) <= 400
