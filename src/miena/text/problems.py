"""Why a face could not be read: the cause in words, and what to change."""

from typing import NamedTuple


class Problem(NamedTuple):
    cause: str
    advice: str


PROBLEMS = {
    "no_face": Problem("no face in view", "Point the camera at the patient's face."),
    "unrecorded": Problem("outside the recording", "Check the times of the exercises."),
    "cut_off": Problem("face partly outside the picture", "Centre the face in the picture."),
    "too_small": Problem("face too small", "Move the camera closer, or record at a larger size."),
    "turned": Problem("head turned away", "Put the camera where the patient looks."),
    "backlight": Problem(
        "light from behind",
        "A window or lamp is behind the patient. Turn the seat to face the light.",
    ),
    "dark": Problem("too little detail on the face", "Light the face evenly from the front."),
    "blur": Problem("blurred picture", "Clean and focus the lens, fix the camera, or add light."),
    "mask": Problem(
        "mouth and nose covered",
        "Take the mask off if there is one and that is safe, and keep hands away.",
    ),
    "glare": Problem("glare on glasses", "Move the lamp or screen, or take the glasses off."),
    "covered": Problem(
        "eyes or mouth hidden", "Keep hands, hair, dark glasses and headsets off the face."
    ),
    "frozen": Problem("frozen picture", "The camera repeated one picture. Restart it."),
    "low_frame_rate": Problem(
        "too few frames a second", "Record and analyse at 5 frames a second or more."
    ),
    "brief": Problem("face seen too briefly", "Keep the face in view for longer."),
}
