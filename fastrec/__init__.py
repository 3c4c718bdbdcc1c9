"""fastrec: given this customer and this basket, what should we offer next?"""
