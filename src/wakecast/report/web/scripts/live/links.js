/** The selection in the page's address: `#ship=MMSI` or `#alert=ID`. No server or proxy gets that part. */

/** Gives `mmsi` and `alertId`, each `null` if the address has none. */
export function readLink() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const alertId = /^\d{1,15}$/.test(parts.get("alert")) ? Number(parts.get("alert")) : null;
  return { mmsi: parts.get("ship") || null, alertId };
}

/** It adds nothing to the browser's history, so Back leaves the page. */
export function writeLink({ mmsi = null, alertId = null }) {
  const address = new URL(location.href);
  const parts = Object.entries({ ship: mmsi, alert: alertId }).filter(([, value]) => value !== null);
  address.hash = new URLSearchParams(parts).toString();
  history.replaceState(null, "", address);
}
