"""Build name lists for the 13 domains of Bu, Zhu and Li (2010), from public substitute sources."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping

import rdata

from hitcount.tokenizer import fold_case_and_apostrophes
from mwedist.datasets.gold import Row, format_cell, format_tsv, parse_delimited_rows

_FILM_GENRES_BY_DOMAIN = {
    "action_movie": "Action",
    "animation": "Animated",
    "horror_movie": "Horror",
    "documentary": "Documentary",
}
_LAST_IMDB_VOTE_YEAR = 2004
_MIN_IMDB_VOTES = 100

_FAIRY_TALE_PATHS = {"Grimm": "2591.txt", "Lang": "503.txt"}
_CONTENTS_PATTERN = re.compile(r"^CONTENTS:?\n+(.*?)\n\n", re.MULTILINE | re.DOTALL)
_CHAPTER_PATTERN = re.compile(r"\d\. .*|(first|second) story")
_TITLE_DELIMITER_PATTERN = re.compile(r"; or, |\.|\[|\]")
_SERIES_PATTERN = re.compile(r"\b(series|trilogy|saga)\b", re.IGNORECASE)
_SCIENCE_FICTION_PATTERN = re.compile(r"science.fiction|sci-fi", re.IGNORECASE)

_MIN_NOVELIST_BIRTH_YEAR = 1650
_MIN_GAME_SALES_MILLIONS = 0.2
_MIN_RADIO_PLAYS = 5


def convert_names(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return a TSV file of multiword names for each domain."""
    lists_by_domain = {
        **_build_film_lists(files),
        "fairy_tale": _build_fairy_tale_list(files),
        "science_fiction": _build_science_fiction_list(files),
        "soccer_player": _format_person_list(_read_pantheon(files, "SOCCER PLAYER")),
        "novelist": _build_novelist_list(files),
        "company": _build_company_list(files),
        "ps3_game": _build_ps3_game_list(files),
        "hip_hop": _build_hip_hop_list(files),
        "jazz": _build_jazz_list(files),
        "rock_and_roll": _build_rock_list(files),
    }
    return {f"{domain}.tsv": content for domain, content in lists_by_domain.items()}


def _format_name_list(detail_columns: Row, rows: Iterable[Row]) -> bytes:
    """Return a TSV file of (name, *details) `rows`, with the first row of each multiword name."""
    first_rows: dict[str, Row] = {}
    for name, *details in rows:
        phrase = format_cell(name)
        if " " in phrase:
            first_rows.setdefault(fold_case_and_apostrophes(phrase), [phrase, 1, *details])
    return format_tsv(["phrase", "label", *detail_columns], first_rows.values())


def _strip_parenthetical(name: str) -> str:
    """Convert "Shook Ones (Part II)" to "Shook Ones"."""
    return re.sub(r"\s*\([^()]*\)\s*$", "", name)


def _move_article_first(title: str) -> str:
    """Convert "Matrix, The" to "The Matrix"."""
    return re.sub(r"^(.*), (The|An|A)$", r"\2 \1", title)


def _make_join_key(name: str) -> str:
    """Return a key that matches `name` across sources with different punctuation and spacing."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _build_film_lists(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return notable American films by domain, in descending order of IMDb votes."""
    votes_by_film = _read_imdb_votes(files["data/movies.rda"])
    notable_films = []
    for decade_path in sorted(path for path in files if path.startswith("movies-")):
        for film in json.loads(files[decade_path]):
            votes = votes_by_film.get((_make_join_key(film["title"]), film["year"]), 0)
            # For a film newer than the votes, a Wikipedia article is the only sign of notability.
            is_recent_with_article = film["year"] > _LAST_IMDB_VOTE_YEAR and film.get("href")
            if votes >= _MIN_IMDB_VOTES or is_recent_with_article:
                notable_films.append(film | {"votes": votes})
    notable_films.sort(key=lambda film: -film["votes"])
    lists_by_domain = {}
    for domain, genre in _FILM_GENRES_BY_DOMAIN.items():
        films = (film for film in notable_films if genre in film["genres"])
        rows = ((film["title"], film["year"], film["votes"] or None) for film in films)
        lists_by_domain[domain] = _format_name_list(["year", "imdb_votes"], rows)
    return lists_by_domain


def _read_imdb_votes(rda_content: bytes) -> dict[tuple[str, int], int]:
    """Return vote counts by the title's join key and the year."""
    # The table is a tibble, which rdata warns about unless it is mapped to a data frame.
    default_classes = rdata.conversion.DEFAULT_CLASS_MAP
    classes = {**default_classes, "tbl_df": default_classes["data.frame"]}
    movies = rdata.read_rda(io.BytesIO(rda_content), constructor_dict=classes)["movies"]
    return {
        (_make_join_key(_move_article_first(title)), year): votes
        for title, year, votes in movies[["title", "year", "votes"]].itertuples(index=False)
    }


def _build_fairy_tale_list(files: Mapping[str, bytes]) -> bytes:
    rows = [
        (title, collection)
        for collection, path in _FAIRY_TALE_PATHS.items()
        for title in _parse_table_of_contents(files[path].decode())
    ]
    return _format_name_list(["collection"], rows)


def _parse_table_of_contents(book: str) -> Iterator[str]:
    """Yield the lowercase titles and alternative titles of a Project Gutenberg book's tales."""
    contents = _CONTENTS_PATTERN.findall(book.replace("\r\n", "\n"))[0]
    for line in contents.lower().splitlines():
        if not _CHAPTER_PATTERN.fullmatch(line.strip()):
            yield from _TITLE_DELIMITER_PATTERN.split(line)


def _build_science_fiction_list(files: Mapping[str, bytes]) -> bytes:
    """Return titles of novels, in descending order of their number of Goodreads ratings."""
    rating_counts: dict[str, int] = {}
    for book in parse_delimited_rows(files["books.csv"]):
        title_key = _make_join_key(_strip_parenthetical(book["title"]))
        rating_counts.setdefault(title_key, int(book["ratings_count"]))
    titles_by_source = {
        "awesome-scifi": _parse_recommended_novels(files["readme.md"].decode()),
        "hugo": _parse_hugo_nominees(files["output.txt"].decode()),
    }
    rows = [
        (title, source, rating_counts.get(_make_join_key(title)))
        for source, titles in titles_by_source.items()
        for title in titles
        if not _SERIES_PATTERN.search(title)
    ]
    rows.sort(key=lambda row: -(row[2] or 0))
    return _format_name_list(["list", "goodreads_ratings"], rows)


def _parse_recommended_novels(readme: str) -> list[str]:
    section = readme.partition("\n## Novels")[2].partition("\n## ")[0]
    titles = re.findall(r"^#### \[(.+?)\]", section, re.MULTILINE)
    return [_strip_parenthetical(title) for title in titles]


def _parse_hugo_nominees(nominees: str) -> list[str]:
    entries = re.findall(r"^(.+) by .+ \| (.+)$", nominees, re.MULTILINE)
    return [title for title, genre in entries if _SCIENCE_FICTION_PATTERN.search(genre)]


def _build_novelist_list(files: Mapping[str, bytes]) -> bytes:
    """Return Pantheon's modern writers with a popular book, since it has no class for novelists."""
    books = parse_delimited_rows(files["books.csv"])
    first_authors = {_make_join_key(book["authors"].partition(",")[0]) for book in books}
    novelists = [
        writer
        for writer in _read_pantheon(files, "WRITER")
        if _make_join_key(writer["Name"]) in first_authors
        and int(writer["birthyear"]) >= _MIN_NOVELIST_BIRTH_YEAR
    ]
    return _format_person_list(novelists)


def _read_pantheon(files: Mapping[str, bytes], occupation: str) -> list[dict[str, str]]:
    """Return the famous people of `occupation` in the Pantheon dataset."""
    return [
        person | {"Name": _strip_parenthetical(person["Name"])}
        for person in parse_delimited_rows(files["pantheon.tsv"], "\t")
        if person["occupation"] == occupation
    ]


def _format_person_list(people: list[dict[str, str]]) -> bytes:
    """Return `people` in descending order of their biographies' page views."""
    rows = [
        (person["Name"], person["birthyear"], int(person["PageViewsEnglish"])) for person in people
    ]
    rows.sort(key=lambda row: -row[2])
    return _format_name_list(["birth_year", "wikipedia_views"], rows)


def _build_company_list(files: Mapping[str, bytes]) -> bytes:
    """Return the Fortune 500, then the S&P 500."""
    fortune_names = json.loads(files["data/corporations/fortune500.json"])["companies"]
    rows = [(name, "fortune500") for name in fortune_names]
    for constituent in parse_delimited_rows(files["data/constituents.csv"]):
        name = re.sub(r"(.*) \(The\)$", r"The \1", constituent["Security"])
        rows.append((_strip_parenthetical(name), "sp500"))
    return _format_name_list(["list"], rows)


def _build_ps3_game_list(files: Mapping[str, bytes]) -> bytes:
    """Return PlayStation 3 games in the source's order, which is by descending sales."""
    rows = [
        (_strip_parenthetical(game["Name"]), game["Year"].removesuffix(".0"), game["Global_Sales"])
        for game in parse_delimited_rows(files["vgsales.csv"])
        if game["Platform"] == "PS3" and float(game["Global_Sales"]) >= _MIN_GAME_SALES_MILLIONS
    ]
    return _format_name_list(["year", "sales_millions"], rows)


def _build_hip_hop_list(files: Mapping[str, bytes]) -> bytes:
    rows = [
        (_strip_parenthetical(song["title"]), song["artist"], song["points"])
        for song in parse_delimited_rows(files["data/ranking.csv"])
    ]
    return _format_name_list(["artist", "poll_points"], rows)


def _build_jazz_list(files: Mapping[str, bytes]) -> bytes:
    rows = [
        (_strip_parenthetical(_move_article_first(song["Title"])), song["Composer"])
        for song in json.loads(files["JazzStandards.json"])
    ]
    return _format_name_list(["composer"], rows)


def _build_rock_list(files: Mapping[str, bytes]) -> bytes:
    rows = [
        (_strip_parenthetical(song["Song Clean"]), song["ARTIST CLEAN"], int(song["PlayCount"]))
        for song in parse_delimited_rows(files["classic-rock/classic-rock-song-list.csv"])
        if int(song["PlayCount"]) >= _MIN_RADIO_PLAYS
    ]
    rows.sort(key=lambda row: -row[2])
    return _format_name_list(["artist", "radio_plays"], rows)
