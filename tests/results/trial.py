"""A small two-visit trial, exported as a hospital would: with names, numbers and dates everywhere."""

import base64
import io
import os
import re
import shutil
import zlib
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont

from aortaknn.cli import main
from aortaknn.review.folder import ReviewFolder
from aortaknn.review.publishing import publish

READERS, NOTE, HOSPITAL, MACHINE = ("Ingeborg", "Tobiasz"), "Phoned her daughter", "Saint Odile", "Radiomat"


class Person(NamedTuple):
    surname: str
    first_name: str
    number: str
    born: str
    days: tuple[str, str]

    @property
    def folder(self):
        return f"{self.surname} {self.first_name}_{self.number}"

    def id(self, visit):
        return f"{self.folder}/{self.days[visit]}/lat"

    @property
    def secrets(self):
        dates = [self.born, *self.days]
        return [*self[:3], *dates, *(f"{day[:4]}-{day[4:6]}-{day[6:]}" for day in dates)]


ASHBY = Person("Ashbyworth", "Margarethe", "H4471902", "19480317", ("20210304", "20220311"))
BRANDT = Person("Brändström", "Cornelius", "H8830415", "19510711", ("20210519", "20220602"))
OKAFOR = Person("Okaforobi", "Chidiebere", "H1209377", "19440128", ("20210823", "20220815"))
PEOPLE = ASHBY, BRANDT, OKAFOR
# Film → where its text is, as shares of the width and the height. A header tells of the last.
BURNT = {ASHBY.id(0): (0.02, 0.01), BRANDT.id(1): (0.3, 0.5), OKAFOR.id(0): None}
SECRETS = [*(one for person in PEOPLE for one in person.secrets), *READERS, NOTE, HOSPITAL, MACHINE]


def write_export(cohort, folder):
    for number, (person, visit) in enumerate(((one, visit) for one in PEOPLE for visit in (0, 1)), 1):
        film = pydicom.dcmread(cohort / f"images/sim{number:04}.dcm")
        film.SpecificCharacterSet, film.PatientName = "ISO_IR 192", f"{person.surname}^{person.first_name}"
        film.PatientID, film.PatientBirthDate, film.StudyDate = person.number, person.born, person.days[visit]
        film.InstitutionName, film.Manufacturer = HOSPITAL, f"{MACHINE} {visit * (person is BRANDT)}"
        if place := BURNT.get(id := person.id(visit)):
            label = Image.new("1", (film.Columns, film.Rows))
            text = f"{person.surname.upper()} {person.number}"
            ImageDraw.Draw(label).text(np.multiply(place, label.size), text, 1, ImageFont.load_default(16))
            pixels = np.where(label, 4095, film.pixel_array).astype(np.uint16)
            film.set_pixel_data(pixels, film.PhotometricInterpretation, 12, generate_instance_uid=False)
        elif id in BURNT:
            film.BurnedInAnnotation = "YES"
        (path := folder / f"{id}.dcm").parent.mkdir(parents=True)
        film.save_as(path)
        if visit == 0:  # and what `predict` leaves out
            shutil.copy(path, path.with_name("resent.dcm"))
            (folder / person.folder / "referral.txt").write_text("A letter.")
            film.ViewPosition = "AP"
            film.save_as(folder / f"{person.surname} frontal.dcm")


def review(out, ids):
    for reader in READERS:
        desk = ReviewFolder(out, reader)
        for id in ids:
            for edit in ({"action": "note", "text": NOTE}, {"action": "accept"}):
                desk.edit(id, desk.view(id)["revision"], edit)
    assert not publish(desk.results)


def run(*words):
    return main(list(map(str, words)))


def table(folder, name):
    return pd.read_csv(folder / f"tables/{name}.csv", dtype=str, keep_default_na=False)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def leaks(folder, secrets):
    """(file, secret), for any that is in a name, in the bytes, or in anything that is packed into them."""
    spellings = {
        spelt.encode(encoding): secret
        for secret in secrets
        for spelt in (
            secret,
            secret.upper(),
            secret.encode("unicode_escape").decode().replace(r"\x", r"\u00"),
        )
        for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")
    }
    return {
        (name, secret)
        for name, content in contents(folder).items()
        for layer in (unquote(name).encode(), *_layers(content))
        for spelt, secret in spellings.items()
        if spelt in layer
    }


def _layers(content):
    yield from (content, unquote(content.decode(errors="replace")).encode())
    for embedded in re.findall(rb"base64,([A-Za-z0-9+/=]+)", content):
        yield from _layers(base64.b64decode(embedded))
    for stream in re.findall(rb"stream\r?\n(.*?)endstream", content, re.DOTALL):  # a PDF's
        with suppress(zlib.error):
            yield zlib.decompress(stream)
    if content.startswith((b"\x89PNG", b"\xff\xd8")):
        yield repr(Image.open(io.BytesIO(content)).info).encode()
    if content.startswith(b"PK"):
        yield from (array.tobytes() for array in np.load(io.BytesIO(content)).values())


@contextmanager
def killed_states(home, kept_in, step=1):
    """Copies of `home` as a kill would leave it: before each file in it is deleted, or takes its name."""
    states, is_copying, moments = [], False, count()

    def linked(source, target):
        """Only these two kinds of file are ever written in place."""
        (shutil.copy if re.search(r"\.partial-|lock$", source) else os.link)(source, target)

    def watched(function):
        def call(path, *more, **options):
            nonlocal is_copying
            if (
                not is_copying
                and str(path).startswith(f"{home}{os.sep}")
                and os.path.lexists(path)
                and next(moments) % step == step // 2
            ):
                is_copying = True
                states.append(shutil.copytree(home, kept_in / str(len(states)), copy_function=linked))
                is_copying = False
            return function(path, *more, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield states
