import json

import pandas as pd
import pytest
import rdata

from mwedist.datasets.name_lists import convert_names

NAME_SOURCES = {
    "movies-1990s.json": json.dumps(
        [
            {"title": "Slow Boat", "year": 1990, "genres": ["Action"]},
            {"title": "The Moth: Part 2", "year": 1991, "genres": ["Action", "Horror"]},
            {"title": "Few Saw It", "year": 1992, "genres": ["Action"], "href": "Few"},
            {"title": "Slow Boat", "year": 1999, "genres": ["Documentary"]},
        ]
    ),
    "movies-2010s.json": json.dumps(
        [
            {"title": "Clay Cats", "year": 2010, "genres": ["Animated"], "href": "Clay"},
            {"title": "No Article", "year": 2011, "genres": ["Animated"], "href": None},
        ]
    ),
    "2591.txt": "CONTENTS:\r\n\r\n  THE OWL [OLD HOOT]\r\n    1. HOW IT FLEW\r\n  FIRST STORY\r\n  the owl.\r\n\r\n\r\nOnce upon a time\r\n",
    "503.txt": "CONTENTS\n\n\n  ASHES; OR, THE SHOE\n  THE OWL\n  THE ELM. THE OAK\n\n\n",
    "readme.md": "# List\n## Novels\n#### [Far Moons (Moons #1)](url)\n#### [Dust Trilogy](url)\n##### [Dust Rising](url)\n#### [Io’s Ice](url)\n## Movies\n#### [A Film](url)\n",
    "output.txt": "Io's Ice by A. Lee (1960) | Science fiction\nSaved by Mars by B. Ray (1961) | Sci-fi\nElf Song by C. Fay (1962) | Fantasy\n",
    "books.csv": 'authors,title,ratings_count\n"A.B. Lee, Tom Poet","Io\'s Ice (Io, #1)",70\nOld Bard,Odes,9\n',
    "pantheon.tsv": (
        "Name\tbirthyear\toccupation\tPageViewsEnglish\n"
        "Jo Kick (footballer)\t1980\tSOCCER PLAYER\t9\n"
        "Al Goal\t1970\tSOCCER PLAYER\t10\n"
        "Zizi\t1975\tSOCCER PLAYER\t99\n"
        "A. B. Lee\t1920\tWRITER\t5\n"
        "Tom Poet\t1930\tWRITER\t6\n"
        "Old Bard\t1649\tWRITER\t7\n"
    ),
    "data/corporations/fortune500.json": '{"companies": ["Big Oil", "Acme"]}',
    "data/constituents.csv": "Security\nBIG OIL\nNut Company (The)\nWeb Inc. (Class A)\n",
    "vgsales.csv": "Name,Platform,Year,Global_Sales\nFast Cars (US sales),PS3,2009.0,1.5\nWii Cars,Wii,2009.0,1.0\nLost Year,PS3,,0.2\nSlow Cars,PS3,2010.0,0.19\n",
    "data/ranking.csv": "title,artist,points\nBig Beat (Part II),MC Ann,12\nSolo (Remix),MC Bo,8\n",
    "JazzStandards.json": '[{"Title": "Blue Hour (Page 1), The", "Composer": "Di Horn"}]',
    "classic-rock/classic-rock-song-list.csv": "Song Clean,ARTIST CLEAN,PlayCount\rLoud Road,Ax,5\rRare Cut,Ax,4\rLoud road (live),Oz,30\r",
}


@pytest.fixture(scope="module")
def name_lists(tmp_path_factory):
    rda_path = tmp_path_factory.mktemp("votes") / "movies.rda"
    movies = {
        # rdata cannot write the Arrow strings that pandas makes by default.
        "title": pd.Series(["Slow Boat", "Moth Part 2, The", "Few Saw It"], dtype=object),
        "year": [1990, 1991, 1992],
        "votes": [100, 500, 99],
    }
    rdata.write_rda(rda_path, {"movies": pd.DataFrame(movies)})
    files = {path: text.encode() for path, text in NAME_SOURCES.items()}
    return convert_names(files | {"data/movies.rda": rda_path.read_bytes()})


@pytest.mark.parametrize(
    ("domain", "columns", "expected_rows"),
    [
        ("action_movie", "year|imdb_votes", ["The Moth: Part 2|1|1991|500", "Slow Boat|1|1990|100"]),
        ("horror_movie", "year|imdb_votes", ["The Moth: Part 2|1|1991|500"]),
        ("animation", "year|imdb_votes", ["Clay Cats|1|2010|"]),
        ("documentary", "year|imdb_votes", []),
        ("fairy_tale", "collection", ["the owl|1|Grimm", "old hoot|1|Grimm", "the shoe|1|Lang", "the elm|1|Lang", "the oak|1|Lang"]),
        ("science_fiction", "list|goodreads_ratings", ["Io’s Ice|1|awesome-scifi|70", "Far Moons|1|awesome-scifi|", "Saved by Mars|1|hugo|"]),
        ("soccer_player", "birth_year|wikipedia_views", ["Al Goal|1|1970|10", "Jo Kick|1|1980|9"]),
        ("novelist", "birth_year|wikipedia_views", ["A. B. Lee|1|1920|5"]),
        ("company", "list", ["Big Oil|1|fortune500", "The Nut Company|1|sp500", "Web Inc.|1|sp500"]),
        ("ps3_game", "year|sales_millions", ["Fast Cars|1|2009|1.5", "Lost Year|1||0.2"]),
        ("hip_hop", "artist|poll_points", ["Big Beat|1|MC Ann|12"]),
        ("jazz", "composer", ["The Blue Hour|1|Di Horn"]),
        ("rock_and_roll", "artist|radio_plays", ["Loud road|1|Oz|30"]),
    ],
)  # fmt: skip
def test_convert_names_each_domain_lists_notable_multiword_names_once(
    name_lists, domain, columns, expected_rows
):
    actual = name_lists[f"{domain}.tsv"].decode().replace("\t", "|").split("\n")
    assert actual == [f"phrase|label|{columns}", *expected_rows, ""]
