// What the reader has opened in a diagram is kept in the address.
const addressValues = (name) => new URLSearchParams(location.search).getAll(name);

function addressWith(changes) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of [values].flat()) if (value) url.searchParams.append(name, value);
  }
  return url;
}

const setInAddress = (changes) => history.replaceState(history.state, "", addressWith(changes));

function toggleInAddress(name, value, isOn) {
  setInAddress({ [name]: [...addressValues(name).filter((other) => other !== value), isOn && value] });
}
