// The rules of rounding.py, for the slider's numbers, which are too many to round ahead. A test holds the two equal.
const rounding = (() => {
  // Python rounds an exact half to the even digit, and JavaScript away from zero.
  const formats = {};
  function format(number, options) {
    const settings = { useGrouping: false, roundingMode: "halfEven", signDisplay: "negative", ...options };
    // All the digits of the double, since its shortest form may look like a half that it is not.
    return (formats[JSON.stringify(options)] ??= new Intl.NumberFormat("en", settings)).format(number.toPrecision(60));
  }
  const fixed = (number, digits) => format(number, { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const scientific = (number, digits) =>
    format(number, { notation: "scientific", maximumSignificantDigits: digits }).split("E").map(Number);

  function number(value, digits = 4) {
    if (!Number.isFinite(value)) return "–";
    if (10 ** digits - 1 <= Math.abs(value) && Math.abs(value) < 1e6) return fixed(value, 0);
    const [mantissa, exponent] = scientific(value, digits);
    return exponent < -4 || exponent >= digits ? `${mantissa}e${exponent}` : String(Number(`${mantissa}e${exponent}`));
  }

  function estimate(value, low, high) {
    if (high === Infinity && Number.isFinite(low)) {
      const limit = `> ${number(Number(new Intl.NumberFormat("en", { useGrouping: false, roundingMode: "floor", maximumSignificantDigits: 3 }).format(low)))}`;
      return Number.isFinite(value) ? `${number(value, 3)} (${limit})` : limit;
    }
    const [up, down] = [high - value, value - low];
    const largest = Math.max(Math.abs(up), Math.abs(down));
    if (!(Number.isFinite(up + down) && largest > 1e-15 * Math.abs(value))) return number(value);
    const errors = Math.abs(up - down) <= (0.1 * (up + down)) / 2 ? [(up + down) / 2] : [up, -down];
    const telling = errors.map(Math.abs).filter((error) => error > Math.min(largest, Math.abs(value) || Infinity) / 30);
    const [leading, power] = scientific(Math.min(...telling), 3);
    const own = value && low * high > 0 ? Math.floor(Math.log10(Math.abs(value))) : Infinity;
    const place = Math.min(power - (leading < 3.545), own);
    const size = Math.max(Math.abs(value), largest);
    const exponent = size < 1e-4 || (size >= 1e6 && place > 0) ? Math.floor(Math.log10(size)) : 0;
    const atPlace = (each) => (place > 0 ? fixed(each / 10 ** place, 0) * 10 ** place : Number(fixed(each, -place)));
    const digits = (each) => fixed(atPlace(each) / 10 ** exponent, Math.max(exponent - place, 0));
    const text =
      errors.length === 1 || digits(up) === digits(down)
        ? `${digits(value)} ± ${digits(errors[0])}`
        : `${digits(value)} ${up >= 0 ? "+" : "-"}${digits(Math.abs(up))} ${down >= 0 ? "-" : "+"}${digits(Math.abs(down))}`;
    return exponent ? `(${text})e${exponent}` : text;
  }

  return { number, estimate };
})();
