// node-forge's ASN.1 layer alone loads in a fraction of the time of the whole, but comes without types.
declare module 'node-forge/lib/asn1.js' {
  import { asn1 } from 'node-forge';
  export default asn1;
}
