// URLs whose answer comes from the host itself, and from no cache or stored version on the way.

export const fresh = (url: string) => `${url}?fresh=${Date.now()}`;

export const isFresh = (url: string) => /\?fresh=\d+$/.test(url);
