// A worker that only keeps time. Browsers slow a hidden page's own timers to one a second, or a minute.

onmessage = ({ data: { id, ms } }) => setTimeout(() => postMessage(id), ms);
