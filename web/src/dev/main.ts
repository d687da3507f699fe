// What `py-agent dev` adds to the page.

const changes = new EventSource("dev/changes");
let seen: string | undefined;
changes.onmessage = ({ data }) => {
  if (seen !== undefined && data !== seen) location.reload();
  seen = data;
};

export {};
