"""Downloads from a loopback server that injects faults."""

import gzip
import hashlib

import pytest

import mwedist
from hitcount import download
from hitcount.download import download_wet_files, sample_wet_paths
from hitcount.errors import InputError
from loopback import serve_files

WET_PATHS = [f"crawl-data/CC-TEST/segments/1/wet/file-{index}.warc.wet.gz" for index in range(6)]


def build_wet_file(name):
    body = f"Menu of the site\nred tape in {name}".encode()
    header = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {len(body)}\r\n\r\n"
    return gzip.compress(header.encode() + body + b"\r\n\r\n", mtime=0)


@pytest.fixture
def server():
    listing = {"crawl-data/CC-TEST/wet.paths.gz": gzip.compress("\n".join(WET_PATHS).encode())}
    with serve_files({path: build_wet_file(path) for path in WET_PATHS} | listing) as server:
        yield server


@pytest.fixture
def download_crawl(server, tmp_path):
    """A function that downloads WET files from `server`, and returns their paths."""

    def download_sample(files=1, crawl="CC-TEST"):
        return download_wet_files(crawl, files, 0, tmp_path, server.url)

    return download_sample


def test_sample_wet_paths_depends_only_on_seed_and_extends_smaller_samples():
    assert sample_wet_paths(WET_PATHS, 2, 0) == sample_wet_paths(WET_PATHS[::-1], 4, 0)[:2]
    assert sample_wet_paths(WET_PATHS, 4, 0) != sample_wet_paths(WET_PATHS, 4, 1)


def test_download_retry_after_header_sets_delay_or_stops(server, download_crawl):
    server.faults = [("Retry-After", "2"), ("Retry-After", "Fri, 31 Dec 2100 23:59:59 GMT")]
    with pytest.raises(InputError, match=r"Run this again in [\d,]+ minutes"):
        download_crawl()
    rejected, retried = server.requests[1:]
    assert retried.timestamp - rejected.timestamp >= 2


def test_download_busy_server_is_retried_after_one_second(server, download_crawl):
    server.faults = [503]
    download_crawl()
    rejected, retried = server.requests[1:]
    assert retried.timestamp - rejected.timestamp >= 1


@pytest.mark.parametrize(
    "faults", [["drop"], ["short"], ["drop", "no ranges"], [503, "drop", "drop"]]
)
@pytest.mark.parametrize("sample", ["synthetic", "real"])
def test_download_transfer_faults_give_complete_file(
    server, download_crawl, monkeypatch, request, faults, sample
):
    monkeypatch.setattr(download, "INITIAL_BACKOFF_SECONDS", 0)
    (remote_path,) = sample_wet_paths(WET_PATHS, 1, 0)
    if sample == "real":
        wet_directory = request.getfixturevalue("data_directory") / "corpora/formats/wet"
        server.files[remote_path] = (wet_directory / "CC-MAIN-2016-50-sample.wet.gz").read_bytes()
    expected = server.files[remote_path]
    server.faults = list(faults)
    (path,) = download_crawl()
    assert path.read_bytes() == expected
    assert hashlib.sha256(expected).hexdigest() in path.with_suffix(".gz.checksum").read_text()
    assert (server.requests[-1].range_start > 0) == ("drop" in faults)


def test_download_status_403_stops_without_retry(server, download_crawl):
    server.faults = [403]
    with pytest.raises(InputError, match="asks you to stop"):
        download_crawl(files=3)
    assert len(server.requests) == 2


def test_download_unknown_crawl_reports_url(server, download_crawl):
    with pytest.raises(InputError, match=r"404 .* Check the name") as raised:
        download_crawl(crawl="CC-TYPO")
    assert raised.value.value == f"{server.url}/crawl-data/CC-TYPO/wet.paths.gz"


def test_download_too_many_files_reports_available_count(download_crawl):
    with pytest.raises(InputError, match="has 6 WET files") as raised:
        download_crawl(files=7)
    assert (raised.value.parameter, raised.value.value) == ("files", 7)


def test_download_altered_local_copy_is_fetched_again(download_crawl):
    (path,) = download_crawl()
    expected = path.read_bytes()
    path.write_bytes(expected[:-1])
    assert download_crawl()[0].read_bytes() == expected


def test_run_commoncrawl_config_indexes_then_reruns_offline(server, working_directory):
    crawl = f"{{crawl: CC-TEST, files: 3, url: '{server.url}'}}"
    (working_directory / "web.yaml").write_text(f"corpus: {{commoncrawl: {crawl}, dedupe: true}}")
    first_info = mwedist.run("web.yaml")
    request_count = len(server.requests)
    assert mwedist.run("web.yaml").fingerprint[0] == first_info.fingerprint[0]
    assert len(server.requests) == request_count == 4
    assert list(mwedist.count(["red tape", "menu of"], "build/index/web").df_phrase) == [3, 1]
