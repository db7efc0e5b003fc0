#!/bin/sh
# External CAs, played by openssl. The cluster's is an intermediate under a root. Their keys stay in /root/ca.
set -eu
new_ca() { openssl req -x509 -newkey rsa:2048 -nodes "$@"; }
mkdir /root/ca
cd /root/ca
for name in root front-proxy etcd; do new_ca -subj /CN=$name -keyout $name.key -out $name.crt; done
new_ca -subj /CN=issuing -CA root.crt -CAkey root.key -keyout ca.key -out ca.crt
printf 'keyUsage=digitalSignature,keyEncipherment\nextendedKeyUsage=serverAuth,clientAuth\n' >usages

sign() {
  openssl x509 -req -in "$1" -CA "$3.crt" -CAkey "$3.key" -copy_extensions copy -extfile usages -out "$2"
}

pki=/etc/kubernetes/pki
cat ca.crt root.crt >$pki/ca.crt
cp front-proxy.crt $pki/front-proxy-ca.crt
cp etcd.crt $pki/etcd/ca.crt
for request in "$pki"/*.csr "$pki"/etcd/*.csr; do
  case $request in
    *etcd*) authority=etcd ;;
    *front-proxy*) authority=front-proxy ;;
    *) authority=ca ;;
  esac
  sign "$request" "${request%.csr}.crt" $authority
done
for request in /etc/kubernetes/*.conf.csr; do
  export KUBECONFIG="${request%.csr}"
  sign "$request" user.crt ca
  kubectl config set-cluster kubernetes --certificate-authority ca.crt --embed-certs
  kubectl config set-credentials "$(kubectl config get-users | tail -n 1)" --client-certificate user.crt --embed-certs
done
