// Stands in for every page that a browser opens, and fetches that page with the token.
// The token comes from the printed link. Unlike a cookie, localStorage belongs to this port alone.

{
  const address = new URL(location);
  const inLink = address.searchParams.get("token");
  if (inLink !== null) {
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }

  // It waits, so that what it writes loads as the page itself would.
  const get = (token) => {
    const request = new XMLHttpRequest();
    request.open("GET", address, false);
    request.setRequestHeader("Authorization", `Bearer ${encodeURIComponent(token)}`);
    request.send();
    return request;
  };

  // A wrong or outdated link never replaces a token that works.
  let answer = inLink && get(inLink);
  if (answer && answer.status !== 401) localStorage.setItem("token", inLink);
  else answer = get(localStorage.getItem("token"));

  if (answer.getResponseHeader("Content-Type")?.startsWith("text/html")) document.write(answer.responseText);
  else {
    document.write("<body>");
    if (answer.status === 200) import("./api.js").then(({ download }) => download(address));
    else document.body.textContent = answer.responseText;
  }
}
