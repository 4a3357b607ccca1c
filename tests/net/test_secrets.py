import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.net.secrets import without_credentials

SITE = "https://example.com"
RANDOM = "k3Zq8vXw1LmP0aTy7RbN"
HEX = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"


def lines(text):
    return [line if "://" in line[:8] else SITE + line for line in text.split()]


ALWAYS = """/?token={} /?api_key={}&page=2 /?x-api-key={} /?hf_token={} /?user[password]={} /?user%5Bpassword%5D={}
    /?rlkey={}&dl=0 /?sig={} /?X-Amz-Signature={}#part /#access_token={} /?clientSecret={} /?APIKEY={} /?token_v2={}
    /?AWSAccessKeyId={} /?password_confirmation={} /?pwd={} /?a=1;token={};b=2 /a;jsessionid={}/b?c=1 /?PHPSESSID={}
    /bot123:{}/getMe /#/inbox?private_token={} /?next=/cb?token={}
    /?next=https%3A%2F%2Fa.example%2F%3Ftoken%3D{}%26b%3D1 /?state=token%3D{} /?next=%252Fcb%253Ftoken%253D{}
    /?vars=%7B%22apiKey%22%3A%22{}%22%7D /out/https%3A%2F%2Fa.example%3Fsig%3D{}
    https://hooks.slack.com/services/T0A1/B0B2/{} /?project_token={} /?group-token={} /?public_token={}
    /?mode=resetPassword&oobCode={} /?x-vercel-protection-bypass={} /?oauth_verifier={} /?activation_code={}"""
IF_RANDOM = """/?key={} /?auth={} /?sid={} /?session={} /?code={}&state=x /?resourcekey={} /?token_hash={}
    /reset-password/{} /users/password/reset/{}/ /trigger/a/with/key/{} /#/token/{}
    /users/confirmation-token/{} /?project_key={} /?_vercel_share={} /?waf_bypass={} /?device_code={}"""
ORDINARY = f"""/?key=ISSUE-12 /?key=name&pageToken={RANDOM}&q=token /watch?v=dQw4w9WgXcQ /commit/{HEX}
    /?sha={HEX}&id={HEX} /?sid=42 /?session_id=20240101 /?auth=basic /?auth=oauth2 /?code=US
    /?code=ERR_SSL_PROTOCOL_ERROR /?secret=true /?key=spring.datasource.hikari.maximumPoolSize
    /?key=photos/2024/IMG_1234.jpg /?key=internationalization /?key=CVE-2024-3094 /?key=Smith2020 /?key=HADOOP-18342
    /?sortKey={RANDOM} /?newsid={HEX} /?author={RANDOM} /?token=USDC /token/0x{HEX} /?max_tokens=4096 /?pass=2
    /?compass=north /?keyword=sha256sum /?token_id=4821 /?token= /?continuation-token={RANDOM}
    /?product_code=B08N5WRWNW /?q=how+to+reset+a+password /?monkey=capuchin
    /sk-hynix-announces-next-generation-memory /api/hf_hub_download /docs/token/refreshing-access-tokens
    /@user_a/post?email=a@b.example /wiki/E=mc2 /wiki/Special%3ASearch?search=a%3Db%20c /#:~:text=token,key
    /?next=https%3A%2F%2Fa.example%2F%3Fpage%3D2 /web/2020/http://a.example/?a=b /robots:rules
    /document/d/{RANDOM}/edit /?project_key=HADOOP /?app_id=145634995501895 /?appid=570 /?rowKey={RANDOM}
    /?x-vercel-set-bypass-cookie=true /?error_code=ERR_BLOCKED_BY_CLIENT_RESPONSE /?code=print(1)
    /?source_code=for%20x1%20in%20range(100):%20print(x1)"""


@pytest.mark.parametrize("template", lines(ALWAYS))
@pytest.mark.parametrize("secret", ["abc", "hunter2", RANDOM])
def test_some_names_are_enough(template, secret):
    assert without_credentials(template.format(secret)) == template.format("***")


@pytest.mark.parametrize("template", lines(IF_RANDOM))
@pytest.mark.parametrize(
    "secret", [RANDOM, HEX, "123e4567-e89b-42d3-a456-426614174000", "k" * 30, "correcthorse2024", "8204719365028471"]
)
def test_others_need_a_value_that_looks_random(template, secret):
    assert without_credentials(template.format(secret)) == template.format("***")


@pytest.mark.parametrize("name", ["app_id", "appid", "applicationId", "unlock_article_code"])
def test_a_long_generated_value_makes_an_id_or_a_code_a_secret(name):
    assert without_credentials(f"{SITE}/?{name}={HEX[:32]}") == f"{SITE}/?{name}=***"


@pytest.mark.parametrize(
    "alphabet",
    [string.hexdigits[:16], string.ascii_lowercase + string.digits, string.ascii_letters + string.digits + "-_"],
)
@pytest.mark.parametrize("length", [16, 24, 40])
def test_generated_keys_look_random(alphabet, length):
    choices = random.Random(0).choices
    urls = [f"{SITE}/?key={''.join(choices(alphabet, k=length))}" for _ in range(300)]
    missed = [url for url in urls if without_credentials(url) == url]
    assert len(missed) <= (3 if length == 16 else 0)  # A short one can happen to read like words.


@pytest.mark.parametrize(
    "secret", [f"ghp_{RANDOM}{RANDOM}", f"sk-proj-{HEX}", f"sk-{RANDOM}", f"eyJhbGciOiJIUzI1NiJ9.{RANDOM}.{RANDOM}"]
)
def test_a_known_shape_needs_no_name(secret):
    assert without_credentials(f"{SITE}/v1/{secret}/a?t={secret}") == f"{SITE}/v1/***/a?t=***"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://user_a:p@ss@example.com/a@b", "https://example.com/a@b"),
        (f"{SITE}/web/1/http://user_a:pass@a.example/", f"{SITE}/web/1/http://a.example/"),
        (f"{SITE}/?u=https%3A%2F%2Fuser_a%3Apass%40a.example", f"{SITE}/?u=https%3A%2F%2Fa.example"),
        (f"{SITE}/?password=a;b&auth=user_a:b", f"{SITE}/?password=***&auth=***"),
    ],
)
def test_logins(url, shown):
    assert without_credentials(url) == shown


@pytest.mark.parametrize("url", lines(ORDINARY))
def test_ordinary_urls_stay_whole(url):
    assert without_credentials(url) == url


@pytest.mark.parametrize("depth", range(1, 9))
def test_no_depth_of_nesting_hides_a_secret(depth):
    url = f"{SITE}/?token=hunter2"
    for _ in range(depth):
        url = f"{SITE}/?next={quote(url, safe='')}"
    assert "hunter2" not in without_credentials(url)


PIECES = st.sampled_from([*"/?&;#=@:%*", "%3D", "%253F", "://", "token", "key", "next", RANDOM, "bot1", "é"])


@given(st.lists(PIECES, max_size=14).map("".join))
def test_masking_twice_changes_nothing(rest):
    once = without_credentials(f"{SITE}/{rest}")
    assert without_credentials(once) == once
