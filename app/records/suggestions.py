"""Likely bindings, by a feature's name. A person confirms them, and gives the unit that a name cannot tell.

This file has codes from LOINC (https://loinc.org), which is copyright Regenstrief Institute, Inc. and the LOINC
Committee, and is available at no cost under the licence at https://loinc.org/license.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from app.records.bindings import Binding
from ml.cells import units
from ml.cells.words import plain
from ml.columns.features import Feature

LOINC = "http://loinc.org"

# Each code, what it measures, and the names that tables have for it.
CODES = {
    "8867-4": ("Heart rate", "hr heartrate pulse pulserate hrt 心率 脉搏"),
    "9279-1": ("Respiratory rate", "rr resp resprate respiratoryrate 呼吸频率"),
    "8310-5": ("Body temperature", "temp temperature bodytemperature 体温"),
    "8480-6": ("Systolic blood pressure", "sbp sysbp systolic systolicbp systolicbloodpressure trestbps 收缩压"),
    "8462-4": ("Diastolic blood pressure", "dbp diabp diastolic diastolicbp diastolicbloodpressure 舒张压"),
    "8478-0": ("Mean blood pressure", "map meanbp meanarterialpressure 平均动脉压"),
    "59408-5": ("Oxygen saturation by pulse oximetry", "spo2 o2sat oxygensaturation 血氧饱和度"),
    "29463-7": ("Body weight", "weight wt bodyweight 体重"),
    "8302-2": ("Body height", "height ht bodyheight 身高"),
    "39156-5": ("Body mass index", "bmi bodymassindex 体重指数"),
    "9269-2": ("Glasgow coma score, total", "gcs glasgowcomascale"),
    "2160-0": ("Creatinine in serum or plasma", "creatinine creat crea scr 肌酐"),
    "3094-0": ("Urea nitrogen in serum or plasma", "bun ureanitrogen bloodureanitrogen 尿素氮"),
    "2345-7": ("Glucose in serum or plasma", "glucose glu gluc 血糖"),
    "1558-6": ("Fasting glucose in serum or plasma", "fastingglucose fpg fbg 空腹血糖"),
    "4548-4": ("Haemoglobin A1c", "hba1c a1c 糖化血红蛋白"),
    "2093-3": ("Total cholesterol", "cholesterol chol totchol totalcholesterol tc 总胆固醇"),
    "2085-9": ("HDL cholesterol", "hdl hdlc hdlcholesterol"),
    "2089-1": ("LDL cholesterol", "ldl ldlc ldlcholesterol"),
    "2571-8": ("Triglycerides", "triglycerides triglyceride trig tg 甘油三酯"),
    "2951-2": ("Sodium in serum or plasma", "sodium sod na 钠"),
    "2823-3": ("Potassium in serum or plasma", "potassium pot k 钾"),
    "2075-0": ("Chloride in serum or plasma", "chloride cl 氯"),
    "17861-6": ("Calcium in serum or plasma", "calcium 钙"),
    "1751-7": ("Albumin in serum or plasma", "albumin alb 白蛋白"),
    "1975-2": ("Total bilirubin", "bilirubin bili tbil totalbilirubin 总胆红素"),
    "1968-7": ("Direct bilirubin", "dbil directbilirubin 直接胆红素"),
    "1742-6": ("Alanine aminotransferase", "alt sgpt 谷丙转氨酶"),
    "1920-8": ("Aspartate aminotransferase", "ast sgot 谷草转氨酶"),
    "6768-6": ("Alkaline phosphatase", "alp alkphos alkalinephosphatase 碱性磷酸酶"),
    "2324-2": ("Gamma glutamyl transferase", "ggt gammagt"),
    "718-7": ("Haemoglobin", "hemoglobin haemoglobin hb hgb hemo 血红蛋白"),
    "4544-3": ("Haematocrit", "hematocrit haematocrit hct pcv"),
    "6690-2": ("White cell count", "wbc wblc wbcc leukocytes 白细胞"),
    "777-3": ("Platelet count", "platelets platelet plt 血小板"),
    "1988-5": ("C-reactive protein", "crp creactiveprotein c反应蛋白"),
    "6301-6": ("INR", "inr"),
    "2524-7": ("Lactate in serum or plasma", "lactate 乳酸"),
    "3016-3": ("Thyrotropin", "tsh 促甲状腺激素"),
    "2276-4": ("Ferritin", "ferritin 铁蛋白"),
    "3084-1": ("Urate in serum or plasma", "urate uricacid 尿酸"),
}
_BY_NAME = {name: code for code, (_, names) in CODES.items() for name in names.split()}
_OF_BLOOD = re.compile(r"^(serum|plasma)")


class Suggestion(NamedTuple):
    title: str
    binding: Binding


def suggest(features: Sequence[Feature]) -> dict[str, Suggestion]:
    return {each.name: found for each in features if (found := _for(each))}


def _for(feature: Feature) -> Suggestion | None:
    named, _, bracketed = plain(feature.name).replace("[", "(").partition("(")
    name, unit = _OF_BLOOD.sub("", re.sub(r"[\W_]", "", named)), getattr(feature, "unit", None)
    if not unit and units.known(bracketed := bracketed.strip(" )]")):
        unit = bracketed
    if name in ("sex", "gender", "性别"):
        return Suggestion("Administrative gender", Binding(patient="gender"))
    if feature.kind == "pair" and name in ("bp", "bloodpressure", "血压"):
        return Suggestion("Blood pressure panel", Binding(observation=f"{LOINC}|85354-9", unit=unit))
    if feature.kind != "number":
        return None
    if name in ("age", "ageyears", "年龄"):
        return Suggestion("Age, from the date of birth", Binding(patient="age", unit=unit))
    code = _BY_NAME.get(name)
    return Suggestion(CODES[code][0], Binding(observation=f"{LOINC}|{code}", unit=unit)) if code else None
