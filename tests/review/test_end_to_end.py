"""The main path with nothing standing in: Orthanc, the released model, the commands themselves, nginx and Firefox."""

import os
import subprocess

import pytest
from pydicom.uid import EncapsulatedPDFStorage
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from screening.demo.cases import sample_studies
from screening.training.manifest import read_manifests
from tests.support.browser import DISC_BOX, LOGIN, SCREENING, Nginx, add_reader, firefox, review_server
from tests.support.certificates import Authority
from tests.support.orthanc import Orthanc
from tests.support.reading import PASSWORD
from tests.support.servers import free_ports
from tests.support.site import Site, pdf_text

PATIENT = "DEMO-1"


def read_and_sign(driver, address):
    """Find the patient, click a cup at 0.72 of the disc, and refer. Returns the vCDR that the page showed."""

    def shown(selector, words=""):
        script = "const found = document.querySelector(arguments[0]); return found?.textContent.includes(arguments[1])"
        WebDriverWait(driver, 60, 0.05).until(lambda _: driver.execute_script(script, selector, words), selector)
        return driver.find_element(By.CSS_SELECTOR, selector)

    driver.get(address)
    shown("[name=login]").send_keys(LOGIN, Keys.TAB, PASSWORD, Keys.ENTER)
    shown("[type=search]").send_keys("demo 1", Keys.ENTER)
    shown("h1", "Search")
    shown("tbody a").click()
    shown(".active .source", "Full resolution, 1411 × 1411")
    disc = driver.execute_script(f"return {DISC_BOX}")
    clicks = ActionChains(driver, duration=0).send_keys("c")
    for across, down in ((0, 1), (-1, 0), (0, -1), (1, 0)):
        x, y = disc["x"] + (0.5 + 0.36 * across) * disc["width"], disc["y"] + (0.5 + 0.36 * down) * disc["height"]
        clicks.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        clicks.w3c_actions.key_action.pause()
        clicks.click()
    clicks.perform()
    shown(".active .facts", "Corrected")
    ActionChains(driver).send_keys("1tA thin rim.").key_down(Keys.CONTROL).send_keys(Keys.ENTER).key_up(
        Keys.CONTROL
    ).perform()
    shown("#notice", f"({PATIENT}) is signed as “Refer”")
    return shown(".active .vcdr").text


def test_a_report_signed_in_firefox_through_nginx_reaches_orthanc(tmp_path):
    (port,), datasets = free_ports(1), [each for each in sample_studies() if each.PatientID == PATIENT]
    with Orthanc(datasets) as orthanc, Nginx(port, *Authority(tmp_path).issue("page", "DNS:localhost")) as nginx:
        site = Site(tmp_path, orthanc)
        site.configure(send={"pdf": True}, review={"url": nginx.address, "port": port, "blind_share": 0})
        subprocess.run([SCREENING, "run", "--config", site.config], check=True, capture_output=True)
        add_reader(site.config)
        with review_server(site.config, os.environ) as (address, _), firefox() as driver:
            vcdr = read_and_sign(driver, address)
        subprocess.run([SCREENING, "run", "--config", site.config], check=True, capture_output=True)
        reports = [each for each in orthanc.datasets if each.SOPClassUID == EncapsulatedPDFStorage]
        addresses = (nginx.folder / "access.log").read_text()

    assert float(vcdr) == pytest.approx(0.72, abs=0.01) and "/sign" in addresses and "demo" not in addresses.lower()
    (signed,) = [text for each in reports if "Signed by" in (text := pdf_text(each.EncapsulatedDocument))]
    assert f"vCDR {vcdr} Corrected by the reader" in signed and "A thin rim." in signed
    subprocess.run([SCREENING, "export", "--config", site.config, "--corrections", tmp_path / "drawn"], check=True)
    (row,) = read_manifests([tmp_path / "drawn" / "corrections.csv"])
    assert row.vcdr == pytest.approx(float(vcdr), abs=0.006)
