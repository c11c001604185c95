"""Passwords are refused like tokens, and a refusal says where. Every value is made up."""

import pytest

from tests.driving import quick_repo  # noqa: F401
from wadachi.records.editor import new_text
from wadachi.records.secrets import added_secrets, redacted, restored, withheld

VALUE = "Zq8vLx2m" + "Tr9pWk"
KEY = "AKIA" + "IOSFODNN7ABCDEFG"
PLACES = [
    "Set DB_PASSWORD={} first.",
    "postgres://app:{}@db.internal:5432/shop",
    "redis://:{}@cache",
    '{{"password": "{}"}}',
    "  password: {}",
    "**Password:** `{}`",
    "Server=db;Uid=app;Pwd={};",
    "mysql --password={} shop",
    "smtpPassword = '{}'",
    "client_secret: {}",
    "mysql -u root --password {}",
    "https://x-access-token:{}@git.internal/shop",
    "curl -s -u deploy:{} https://ci.internal",
    "curl https://ci.internal --user 'deploy:{}'",
    "mysql -h db -u root -p{} shop",
    "mysqldump -uroot -p'{}' shop",
    "sshpass -p {} ssh deploy@box",
    "sshpass -p '{}' scp a box:",
    "docker login -u ci -p {} registry.internal",
    "redis-cli -h cache -a {} ping",
    "sqlcmd -S db -U sa -P '{}'",
    "keytool -list -storepass {}",
    "ENV DB_PASSWORD {}",
    "CREATE USER app IDENTIFIED BY '{}';",
    "machine ci login deploy password {}",
    "<password>{}</password>",
    "<db:Password><![CDATA[{}]]></db:Password>",
    '<add key="SmtpPassword" value="{}" />',
    '<property name="connection.password">{}</property>',
    "<name>db.password</name><value>{}</value>",
    "jdbc:mysql://db/shop?user=app&password={}&ssl=true",
    "app:{}@tcp(db:3306)/shop",
    "jdbc:oracle:thin:app/{}@db:1521/shop",
    "| Password | {} |",
    "| **Admin password** | `{}` | staging |",
    "The staging password is {}.",
    "Password for the staging db: {}",
    'curl -H "Accept: a; b" -u ci:{} https://ci.internal',
    "SSHPASS={} sshpass -e ssh box",
    "echo {} | docker login --password-stdin",
    '<password type="plain">{}</password>',
    '<setting value="{}" name="password"/>',
    'password: str = "{}"',
    "os.environ['DB_PASSWORD'] = '{}'",
    "define('DB_PASSWORD', '{}');",
    'source.setPassword("{}")',
    'requests.get(url, auth=("ci", "{}"))',
    "<tr><td>Password</td><td>{}</td></tr>",
    "| DB password (staging) | {} |",
    "Log in with password `{}` first.",
    "DB_PASSWORD ?= {}",
    "echo {} | sudo -S reboot",
    "cqlsh -u ci -p {}",
    'ConvertTo-SecureString "{}" -AsPlainText',
    "DB_PW={}",
    "SECRET_KEY_BASE={}",
    "Mot de passe : {}",
    "Пароль: {}",
    "密码：{}，请勿外传",
    "Password:\u00a0{}",
    "ALTER USER app IDENTIFIED BY {};",
    "redis-cli AUTH {}",
    "openssl enc -aes-256-cbc -k {}",
    "<table><tr><th>User</th><th>Password</th></tr><tr><td>ci</td><td><b>{}</b></td></tr></table>",
    "db.internal:5432:shop:app:{}",
    "echo '*:*:*:app:{}' >> file",
    "db.example.org:25060:shop:app:{}",
    "Put `db:7000:*:app:{}` in ~/.pgpass.",
    "Login: admin / {}",
    "The staging login is `ci` / `{}`.",
    "Test accounts:\t- bob / {} (read only)",
    "**Credentials:** ops@example.org / {}",
    "credentials: deploy/{}",
    "Log in as deploy:{}, then wait.",
]
PHRASE = "correct horse " + "battery staple"
PHRASE_PLACES = [
    "passphrase: {}",
    "**Pass phrase:** `{}`",
    'GPG_PASSPHRASE="{}"',
    "gpg --passphrase '{}' -d backup",
    "The passphrase for the deploy key is {}. Keep it safe.",
    '{{"password": "{}"}}',
    "| Password | {} |",
    "Recovery phrase: {}",
]
PLACEHOLDERS = [
    *("<password>", "${DB_PASSWORD}", "$PASSWORD", "{{vault.db}}", "%s", "********", "xxxxxxxx"),
    *("changeme", "your-password-1", "password", "secret", "postgres", "DB_PASSWORD", "[redacted]"),
    *("os.environ['X1']", "settings.db_password2", "get_secret()", "/run/secrets/db1", "..."),
    *("TOKEN", "password123", "argon2id", "hidden", "PBKDF2-HMAC-SHA256", "ssm:/prod/db1"),
    *("#{Password2}", "@db.password@", "password2()"),
]


def found_in(data):
    return [(secret.kind, secret.line) for secret in added_secrets(data)]


@pytest.mark.parametrize("place", PLACES)
def test_a_password_is_found_and_a_placeholder_is_not(place):
    text = f"First\n{place.format(VALUE)}\n"
    assert found_in(text.encode()) == [("a password", 2)]
    assert not text.isascii() or found_in(text.encode("utf-16")) == [("a password", 2)]
    assert added_secrets(text.encode(), text.encode()) == [] and VALUE not in redacted(text)
    assert [word for word in PLACEHOLDERS if added_secrets(place.format(word).encode())] == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_password_is_found_in_a_field_of_several_lines(end):
    def is_found(place):
        focus = f"First\n{place.format(VALUE)}\nLast".replace("\n", end)
        data, _ = new_text("track", "a.md", {"id": "t-1", "state": {"focus": focus}})
        return VALUE.encode() not in withheld(data)

    tables = ["| User | Password |\n|-|-|\n| a | {} |", "password:\t{}"]
    assert [place for place in (*PLACES, *tables) if not is_found(place)] == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", PHRASE_PLACES)
def test_a_labelled_phrase_is_found_whole(place, end):
    assert redacted(place.format(PHRASE) + end) == place.format("[secret]") + end
    data, _ = new_text("memory", "a.md", {"id": "m-1", "title": place.format(PHRASE) + end})
    assert added_secrets(data)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("localhost:5432:*:app:{}", "opensesame"),
        ("postgres://app:{}@db/shop", "k3J/9xQp" + "Lm2+Zr=="),
        ("redis://:{}@10.0.0.5", "7Hq2x/Wn" + "Bv/4Tz"),
        ("Login: admin / {}", "hunter22"),
        ("The password is {}.", "Winter2024"),
        ('The passphrase is "{}".', "My dog has fleas"),
        ("connect(password='{}')", "open the gate"),
    ],
)
def test_a_place_that_leaves_no_doubt_gives_plain_words_away(place, value):
    assert redacted(place.format(value)) == place.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "The .pgpass format is hostname:port:database:username:password.",
        "Keys look like user:1234:session:cart:q7Zk2Lm9Xw4R, errors like main.c:1234:12:error:x1.",
        "Login with GitHub / OAuth2Client was fixed in main / a3f91c2e7b, see d-1 / d-4kn52tcghd.",
        "The user waits nanos / 1_000_000L, and credentials are in config/db2Xk9q.yml.",
        "Passphrase: ask Bob in ops",
        "The password is stored inside Secrets Manager.",
        "Password: bcrypt cost factor 12",
        '{"password": "Forgot it again today", "passphrase": "Enter it twice"}',
        "PGPASSWORD=x npm run deploy",
        "Password: required for administrators.",
        "connect(password=user_input)",
        "--- PASS: TestE2E/Start (0.1s)",
        "https://example.org:8080/@scope/name and git@host:team/a.git",
        "http://localhost:3000/u/aB3xk9Qz@a.org, http://host:PORT/v2/pkg@1, ssh://hub:team/app2@v1",
        "max_tokens: 4096, next_page_token=CgsKBHh0ZGISAwoBAQ12",
        'password: "must be long"',
        "bypass=route66north",
        "All tests pass: py3.11",
        "Reset password: SHOP-1234",
        "- Sign up with a password\n- [ ] **AUTH-02**: see the password [ADR-12](docs/0012.md)",
        "Fixed the password (a3f91c2e7b), see password d-4kn52tcghd and password `OAuth2Client`.",
        "fields = ['password', 'address2']",
        "- **1password**: 1Password SDK",
        "wss://example.org?apiKey=KEY&countryCode=us",
        "mysql -u root -p shop, then mkdir -p build2/out",
        "docker run -u 1000:1000 -p 8080:8080 image",
        "The --password option and sshpass -p expose it.",
        "The password is base64-encoded, and the old password was SHA256.",
        "'password' => 'required|min:8', and {{.Password | utf16le | base64}}",
        "密码：使用bcrypt加密12轮",
        'senha: "obrigatoria"',
        "existingSecret: shop-tls-v2-2024",
        "| password | string | The user's password |",
        "| Field | Password |\n|---|---|\n| admin | required |\n| ci | see vault |",
    ],
)
def test_prose_and_code_about_passwords_are_no_password(text):
    assert added_secrets(text.encode()) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_tables_column_gives_a_password_away(end):
    rows = [
        "| Host | Password | Note |",
        "|---|:--|---|",
        "| db1x2y3 | - | a |",
        f"| b | {VALUE} | c |",
    ]
    assert found_in(end.join(rows).encode()) == [("a password", 4)]


@pytest.mark.parametrize("rule", ["------+------", "+-----+-----+"])
def test_so_does_a_column_that_a_database_printed(rule):
    assert found_in(f"user | password\n{rule}\nci | {VALUE}\n".encode()) == [("a password", 3)]


@pytest.mark.parametrize("before", ["é ".encode(), b"\xe9 "])
@pytest.mark.parametrize(("end", "rest"), [("à", " is new"), ("", "。" + "请不要修改" * 30)])
def test_a_mask_splits_no_character_and_keeps_the_rest(before, end, rest):
    data = before + f"password: {VALUE}{end}{rest}".encode()
    assert withheld(data) == before + f"password: (secret-withheld){rest}".encode()
    assert restored(withheld(data), data) == data


def test_a_write_is_refused_and_does_not_repeat_the_password(repo):
    store = ("memory", "store", "--title", "Staging", "--content", f"One\nDB_PASSWORD={VALUE}")
    error = repo.error(*store)
    assert "password, on line 2 of its body" in error["message"] and VALUE not in str(error)
    assert repo.run(*store, "--allow-secret").stderr == ""
    assert repo.run("memory", "update", "1", "--tags", "db").stderr == ""
    repo.git("add", "-A")
    assert repo.run("hook", "pre-commit").stderr == ""


def test_a_refusal_gives_the_line_of_the_text_that_was_given(repo):
    error = repo.error("decision", "log", "--summary", "S", "--rationale", f"One\nTwo\n{KEY}")
    assert "line 3 of its rationale" in error["message"] and KEY not in str(error)


@pytest.mark.parametrize(
    ("place", "rest"),
    [
        ('password: "{}" # the "old" one', " and 3 more"),
        ('{{"password": "{}", "user": "a"}}', r"""'s \"end\" too"""),
        ("password: '{}'", "''s end"),
        ('title: "Use password: \\"{}\\" here"', " and 3 more"),
        ("mysql -p'{}' shop", " and 3 more"),
        ('curl -u "bob:{}" https://ci.internal', " and 3 more"),
        ("<password>{}</password>", "&amp; 3 more"),
        ("DB_PASSWORD={} make", "\\$end"),
        ("SECRET_KEY={} make", VALUE * 20),
        ('password: "{} has no closing quote\n"', ""),
    ],
)
def test_a_password_is_masked_to_its_end(place, rest):
    assert redacted(place.format(VALUE + rest)) == place.format("[secret]")
