"""Mechanical Turk's ExternalQuestion protocol."""

from xml.etree import ElementTree

from cross3dvg.annotation.errors import DeniedError
from cross3dvg.errors import InputError
from cross3dvg.web.access import origin_of

NAMESPACE = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/ExternalQuestion.xsd"
ORIGINS = ("https://www.mturk.com", "https://worker.mturk.com", "https://workersandbox.mturk.com")
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
FRAME_HEIGHT = 760


def external_question(url: str) -> str:
    """The XML with which a task is created."""
    question = ElementTree.Element("ExternalQuestion", xmlns=NAMESPACE)
    ElementTree.SubElement(question, "ExternalURL").text = url
    ElementTree.SubElement(question, "FrameHeight").text = str(FRAME_HEIGHT)
    return ElementTree.tostring(question, encoding="unicode")


def submit_url(submit_to: str, platforms: tuple[str, ...]) -> str:
    """Where the worker's browser hands in. Anyone can write `turkSubmitTo`, so it must be a known platform."""
    try:
        origin = origin_of(submit_to)
    except InputError:
        origin = None
    if origin not in platforms:
        raise DeniedError("This task was not opened from a crowd platform that the project uses.")
    return f"{origin}/mturk/externalSubmit"
