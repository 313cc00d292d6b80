"""Lung fields, probability maps and regions on a frontal chest radiograph."""
