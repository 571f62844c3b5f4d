// Gets a picture onto the page: from the browser's camera, which also feeds the server, or from the server.

import { showPicture, tell } from "./api.js";
import { sleep } from "./awake.js";

const FRAME_MS = 1000 / 15;
const WIDEST = 960;
const RETRY_MS = 2000;
const HUNG_MS = 5000;

// Sends for as long as `wanted()`, and opens a lost camera again. Only a refusal ends it sooner.
export async function sendCamera(video, wanted, canSend, send) {
  let failed = false;
  while (wanted()) {
    try {
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 360 } });
      video.play().catch(() => {}); // If it never plays, it counts as hung.
      if (failed) tell("");
      failed = false;
      await sendFrames(video, wanted, canSend, send);
    } catch (error) {
      failed = true;
      tell(`Cannot use the camera (${error.message}). Connect it, allow it in the browser, and close other programs that use it.`);
      if (error.name === "NotAllowedError") return;
    }
    video.srcObject?.getTracks().forEach((track) => track.stop());
    video.srcObject = null;
    if (wanted()) await sleep(RETRY_MS);
  }
}

async function sendFrames(video, wanted, canSend, send) {
  const [track] = video.srcObject.getVideoTracks();
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  let last = null;
  let freshAt = performance.now();
  while (wanted() && track.readyState === "live" && performance.now() - freshAt < HUNG_MS) {
    const next = sleep(FRAME_MS);
    // A frozen picture must not be sent as if the patient were holding still.
    const shown = track.stats?.totalFrames ?? video.currentTime;
    if (!track.muted && shown !== last && video.videoWidth) {
      [last, freshAt] = [shown, performance.now()];
      if (canSend()) {
        const capturedS = Date.now() / 1000;
        canvas.width = Math.min(WIDEST, video.videoWidth);
        canvas.height = Math.round((video.videoHeight * canvas.width) / video.videoWidth);
        context.drawImage(video, 0, 0, canvas.width, canvas.height);
        // toBlob waits for an idle moment, which a busy or hidden page may not have for a second.
        const [, text] = canvas.toDataURL("image/jpeg", 0.85).split(",");
        send(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)), capturedS);
      }
    }
    await next;
  }
}

export async function showServerCamera(image, address) {
  const shown = !image.hidden && !document.hidden && (await showPicture(image, address));
  setTimeout(showServerCamera, shown ? 150 : 1000, image, address);
}
